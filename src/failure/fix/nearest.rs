//! Which name a mistyped one stands for.

const KEYBOARD: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];

/// Kinds of mistyping, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistyping {
    /// Or `_` for `-`.
    Case,
    Swap,
    /// One missing, one too many, or the key beside the right one.
    Key,
    OtherLetter,
    TwoLetters,
}

/// The one name that `typed` is likeliest to stand for. None if it is a name itself, or if two are as likely.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut close = Vec::new();
    for name in names {
        if name == typed {
            return None;
        }
        close.extend(mistyping(typed, name).map(|kind| (kind, name)));
    }
    let likeliest = close.iter().map(|&(kind, _)| kind).min()?;
    only(close.into_iter().filter(|&(kind, _)| kind == likeliest).map(|(_, name)| name))
}

/// As [`nearest`], or else the one name that starts with `typed`.
pub fn nearest_or_longer<'a>(typed: &str, names: &[&'a str]) -> Option<&'a str> {
    if names.iter().any(|name| *name == typed || mistyping(typed, name).is_some()) {
        return nearest(typed, names.iter().copied());
    }
    let longer = only(names.iter().copied().filter(|name| typed.len() >= 3 && name.starts_with(typed)))?;
    // `test:unit` is not `test` cut short.
    longer[typed.len()..].chars().all(char::is_alphabetic).then_some(longer)
}

/// The item, if all are the same one.
pub fn only<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)
}

/// None if `typed` is more likely to be another name than `name` mistyped.
pub fn mistyping(typed: &str, name: &str) -> Option<Mistyping> {
    let digits = |text| str::bytes(text).filter(u8::is_ascii_digit);
    // `v2` is not `v1` mistyped.
    if typed == name || typed.len().abs_diff(name.len()) > 2 || !digits(typed).eq(digits(name)) {
        return None;
    }
    let [typed, name] = [typed, name].map(|text| text.to_lowercase().replace('_', "-"));
    let [typed_parts, parts] = [&typed, &name].map(|text| text.split(['.', '-', '/', ':']).collect::<Vec<_>>());
    let differing: Vec<_> = typed_parts.iter().zip(&parts).filter(|(typed, part)| typed != part).collect();
    // What `plan-a.txt` and `plan-b.txt` share says nothing about `a` and `b`.
    match differing[..] {
        _ if typed_parts.len() != parts.len() => in_word(&typed, &name),
        [] => Some(Mistyping::Case),
        [(typed, part)] => in_word(typed, part),
        _ => in_word(&typed, &name).filter(|&kind| kind == Mistyping::Swap),
    }
}

/// The shorter a word, the more other words are close to it.
fn in_word(typed: &str, name: &str) -> Option<Mistyping> {
    let lengths = [typed, name].map(|text| text.chars().count());
    let (shorter, longer) = (lengths[0].min(lengths[1]), lengths[0].max(lengths[1]));
    let hit_a_neighbour = || typed.chars().zip(name.chars()).all(|(a, b)| a == b || are_neighbours(a, b));
    let starts_alike = typed.chars().next() == name.chars().next();
    match strsim::osa_distance(typed, name) {
        1 if is_reordering(typed, name) => Some(Mistyping::Swap),
        1 if longer >= 3 && (shorter < longer || hit_a_neighbour()) => Some(Mistyping::Key),
        1 if shorter >= 5 && starts_alike => Some(Mistyping::OtherLetter),
        2 if starts_alike && (shorter >= 7 || (shorter >= 5 && is_reordering(typed, name))) => {
            Some(Mistyping::TwoLetters)
        }
        _ => None,
    }
}

pub fn is_reordering(typed: &str, name: &str) -> bool {
    let sorted = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters
    };
    sorted(typed) == sorted(name)
}

fn are_neighbours(a: char, b: char) -> bool {
    // In half keys, as each row starts half a key further right.
    let place = |key| (0_usize..).zip(KEYBOARD).find_map(|(row, keys)| Some((row, 2 * keys.find(key)? + row)));
    place(a).zip(place(b)).is_some_and(|(a, b)| a.0.abs_diff(b.0) <= 1 && a.1.abs_diff(b.1) <= 2)
}

/// The word with two neighbouring letters swapped, with one dropped, or with a hyphen put back. These are guesses to
/// try where the names cannot be listed.
pub fn undo_slips(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let slips = (1..letters.len().min(20)).flat_map(|at| {
        let (mut swapped, mut shorter) = (letters.clone(), letters.clone());
        swapped.swap(at - 1, at);
        shorter.remove(at);
        [swapped, shorter, [&letters[..at], &['-'], &letters[at..]].concat()]
    });
    slips.map(String::from_iter).collect()
}

#[cfg(test)]
mod tests {
    use super::nearest_or_longer;

    #[test]
    fn only_a_clear_slip_has_a_nearest_name() {
        for (typed, names, expected) in [
            ("mian", "main man", Some("main")),
            ("Docs", "docs dogs", Some("docs")),
            ("pip", "pop push", Some("pop")),
            ("config.yml", "config.yaml config.toml", Some("config.yaml")),
            ("dev", "develop main", Some("develop")),
            ("dev", "develop devices", None),
            ("test", "test:unit", None),
            ("pusl", "push pull", None),
            ("pul", "pull puls", None),
            ("lint", "link", None),
            ("report-2024.csv", "report-2025.csv", None),
            ("plan-a.txt", "plan-s.txt", None),
            ("main.c", "main.h", None),
            ("uninstall", "install", None),
            ("main", "main mian", None),
        ] {
            assert_eq!(nearest_or_longer(typed, &names.split(' ').collect::<Vec<_>>()), expected, "{typed}");
        }
    }
}
