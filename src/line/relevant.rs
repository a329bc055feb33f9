//! Which of the shell's commands a request may need.

use std::collections::HashSet;

use super::language::CommandInfo;

const MOST_MATCHED: usize = 10;
/// Nearly every request about rows needs some of these, and names none.
const EVERYDAY: [&str; 7] = ["where", "sort-by", "select", "get", "first", "last", "each"];
const FILLERS: &str = "a an the of to in on by for and or with from that this is are all me my it its as at into under show list find give";
/// People's words for what Nushell's descriptions call something else.
const SYNONYMS: [(&str, &str); 7] = [
    ("file", "ls glob open"),
    ("folder", "ls du directory"),
    ("directory", "ls du"),
    ("process", "ps"),
    ("count", "length uniq"),
    ("many", "length"),
    ("total", "sum"),
];

/// The best matches first, and then the everyday ones.
pub fn relevant<'a>(commands: &'a [CommandInfo], request: &str) -> Vec<&'a CommandInfo> {
    let commands: Vec<&CommandInfo> = commands.iter().filter(|command| command.is_current()).collect();
    let fillers = stems(FILLERS);
    let mut wanted: HashSet<String> = stems(request).difference(&fillers).cloned().collect();
    let implied =
        SYNONYMS.iter().filter(|(word, _)| stems(word).is_subset(&wanted)).flat_map(|(_, others)| stems(others));
    wanted.extend(implied.collect::<Vec<_>>());
    let texts: Vec<[HashSet<String>; 3]> = commands
        .iter()
        .map(|command| [&command.name, &command.search_terms, &command.description].map(|text| stems(text)))
        .collect();
    let mut scores = vec![0.0; commands.len()];
    for word in &wanted {
        let weight = |[name, terms, description]: &[HashSet<String>; 3]| {
            let in_name = if name.contains(word) { 1.0 + 3.0 / name.len() as f64 } else { 0.0 };
            in_name + f64::from(u8::from(terms.contains(word)) * 2 + u8::from(description.contains(word)))
        };
        // A word that many commands have says little.
        let rarity =
            (commands.len() as f64 / texts.iter().filter(|text| weight(text) > 0.0).count().max(1) as f64).ln();
        scores.iter_mut().zip(&texts).for_each(|(score, text)| *score += weight(text) * rarity);
    }
    let mut scored: Vec<(f64, &CommandInfo)> = scores
        .into_iter()
        .zip(&commands)
        .filter(|(score, _)| *score > 0.0)
        .map(|(score, command)| (score * if command.is_added { 1.5 } else { 1.0 }, *command))
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: Vec<&CommandInfo> = scored.into_iter().take(MOST_MATCHED).map(|(_, command)| command).collect();
    chosen.retain(|command| !EVERYDAY.contains(&command.name.as_str()));
    chosen.extend(commands.iter().filter(|command| EVERYDAY.contains(&command.name.as_str())));
    chosen
}

/// Its words in lower case, without the endings that English adds.
fn stems(text: &str) -> HashSet<String> {
    let stem = |word: &str| {
        let word = word.to_lowercase();
        let shorter = ["ies", "ing", "es", "ed", "s", "e", "y"].iter().find_map(|ending| {
            word.strip_suffix(ending).filter(|stem| stem.len() >= 3 && !(*ending == "s" && stem.ends_with('s')))
        });
        shorter.unwrap_or(&word).to_owned()
    };
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(stem).collect()
}
