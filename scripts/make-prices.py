#!/usr/bin/env python3
"""Writes src/cost/prices.tsv from the price list in LiteLLM's releases on PyPI."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import date
from pathlib import Path
from typing import Any

# Oldest first. LiteLLM drops a model once it is retired, and histories still name it.
RELEASES = ["1.80.0", "1.81.0", "1.83.0", "1.115.1"]
# Only the makers' own prices, and of two that list a model, the later.
MAKERS = ["dashscope", "deepseek", "minimax", "mistral", "moonshot", "zai", "xai", "gemini", "openai", "anthropic"]
RATES = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
]
Listing = dict[str, Any]
# For each size of input above which they apply, the rates in dollars a token.
Tiers = dict[int, list[float | None]]


def price_list(release: str) -> dict[str, Listing]:
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", "pip", *download, f"litellm=={release}"], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            listings: dict[str, Listing] = json.loads(wheel.read("litellm/model_prices_and_context_window_backup.json"))
            return listings


def tiers_of(listing: Listing) -> Tiers:
    if "tiered_pricing" in listing:
        return {int(tier["range"][0]): [tier.get(rate) for rate in RATES] for tier in listing["tiered_pricing"]}
    tiers = {0: [listing.get(rate) for rate in RATES]}
    for key in listing:
        if found := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            tiers[int(found[2]) * 1000] = [listing.get(rate + found[1]) for rate in RATES]
    return tiers


def add(models: dict[str, Tiers], name: str, listing: Listing) -> None:
    tiers = tiers_of(listing)
    if not all(rates[0] and rates[1] for rates in tiers.values()):
        return
    # A model whose long context was withdrawn was billed at that rate while it had it.
    context = listing.get("max_input_tokens") or sys.maxsize
    models[name] = {above: rates for above, rates in models.get(name, {}).items() if above >= context} | tiers
    if factor := listing.get("provider_specific_entry", {}).get("fast"):
        models[f"{name}-fast"] = {above: [rate and rate * factor for rate in rates] for above, rates in tiers.items()}


def main() -> None:
    models: dict[str, Tiers] = {}
    for release in RELEASES:
        listings = price_list(release)
        for maker in MAKERS:
            for key, listing in listings.items():
                name = key.removeprefix(f"{maker}/").lower()
                is_chat = listing.get("litellm_provider") == maker and listing.get("mode") in ("chat", "responses")
                if is_chat and not re.search(r"[/:]|audio|realtime|tts|image|live", name):
                    add(models, name, listing)
    lines = [
        f"# List prices in US dollars a million tokens, on {date.today()}. scripts/make-prices.py makes this file.",
        f"# From LiteLLM {RELEASES[-1]} (https://github.com/BerriAI/litellm), MIT License, (c) 2023 Berri AI.",
        "# model\tabove\tinput\toutput\tcache_read\tcache_write",
    ]
    for name, tiers in sorted(models.items()):
        for above, rates in sorted(tiers.items()):
            cells = [f"{rate * 1e6:.6g}" if rate else "" for rate in rates]
            lines.append("\t".join([name, str(above), *cells]).rstrip())
    (Path(__file__).parent.parent / "src/cost/prices.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
