use std::ops::BitOr;

/// A set of text attributes. Colours are the terminal's own, so they suit its theme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style(u16);

const CODES: [&str; 10] = ["1", "2", "3", "4", "9", "31", "32", "33", "36", "35"];

impl Style {
    pub const PLAIN: Self = Self(0);
    pub const BOLD: Self = Self(1);
    pub const DIM: Self = Self(1 << 1);
    pub const ITALIC: Self = Self(1 << 2);
    pub const UNDERLINE: Self = Self(1 << 3);
    pub const STRIKE: Self = Self(1 << 4);
    pub const RED: Self = Self(1 << 5);
    pub const GREEN: Self = Self(1 << 6);
    pub const YELLOW: Self = Self(1 << 7);
    pub const CYAN: Self = Self(1 << 8);
    pub const MAGENTA: Self = Self(1 << 9);

    /// The sequence that sets exactly this style.
    pub fn sequence(self) -> String {
        let set = CODES.iter().enumerate().filter(|(bit, _)| self.0 & 1 << bit != 0);
        set.fold("\x1b[0".to_owned(), |sequence, (_, code)| sequence + ";" + code) + "m"
    }

    pub fn paint(self, text: &str, colour: bool) -> String {
        if colour && self != Self::PLAIN { format!("{}{text}\x1b[0m", self.sequence()) } else { text.to_owned() }
    }
}

impl BitOr for Style {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
