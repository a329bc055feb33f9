//! Where in the user's code an error is.

use super::shapes::{Location, location};

/// How far from an error's line its place is looked for.
const REACH: usize = 4;

/// `path:line` for the error on this line of output.
pub fn of_error(lines: &[&str], error: usize) -> Option<String> {
    let Location { path, line } = on_line(lines[error])
        .or_else(|| under_an_arrow(&lines[error + 1..]))
        .or_else(|| under_a_file_name(lines, error))
        .or_else(|| in_a_traceback(&lines[..error]))?;
    Some(format!("{}:{line}", path.trim_start_matches("./")))
}

fn on_line(text: &str) -> Option<Location<'_>> {
    text.split_whitespace().find_map(location)
}

/// `--> src/main.rs:2:5`, below the message.
fn under_an_arrow<'a>(below: &[&'a str]) -> Option<Location<'a>> {
    let is_arrow =
        |line: &&&str| ["-->", "┌─", "╭─[", "╭▸", ",-["].iter().any(|arrow| line.trim_start().starts_with(arrow));
    on_line(below.iter().take(REACH).take_while(|line| !line.is_empty()).find(is_arrow)?)
}

/// `  3:5  error ...`, in a list that the file's name heads.
fn under_a_file_name<'a>(lines: &[&'a str], error: usize) -> Option<Location<'a>> {
    let (line, column) = lines[error].strip_prefix(' ')?.split_whitespace().next()?.split_once(':')?;
    let path = lines[..error].iter().rfind(|above| !above.starts_with(' '))?;
    let is_place = line.parse::<u32>().is_ok() && column.parse::<u32>().is_ok();
    (is_place && path.contains('.') && !path.contains(' ')).then_some(Location { path, line })
}

/// The last frame of a Python traceback that is not in a library.
fn in_a_traceback<'a>(above: &[&'a str]) -> Option<Location<'a>> {
    let frames = above.iter().rev().take_while(|line| line.starts_with(' ')).filter_map(|frame| {
        let (path, rest) = frame.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
        Some(Location { path, line: rest.split(',').next()? })
    });
    frames.into_iter().find(|frame| !frame.path.starts_with('<') && !frame.path.contains("/lib/python"))
}
