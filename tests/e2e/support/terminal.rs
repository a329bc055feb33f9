use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::{PATIENCE, wait_until};

/// A program on a real pty, and the screen that it draws.
pub struct Terminal {
    pub master: File,
    pub child: Child,
    display: Arc<Mutex<Display>>,
}

struct Display {
    parser: vt100::Parser<Replies>,
    received: Vec<u8>,
}

/// Answers the queries that line editors wait for.
#[derive(Default)]
struct Replies(Vec<u8>);

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        first: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        action: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (first, params, action) {
            (None, [[6]], 'n') => self.0.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes()),
            (None, _, 'c') => self.0.extend(b"\x1b[?62c"),
            _ => {}
        }
    }
}

impl Terminal {
    /// Nushell code for the prompt that `wait_for_prompt` knows.
    pub const PLAIN_PROMPT: &str = "$env.PROMPT_COMMAND = 'nu'; $env.PROMPT_COMMAND_RIGHT = ''; \
        $env.PROMPT_INDICATOR = '> '; $env.config.show_banner = false; $env.config.show_hints = false";

    pub fn spawn(mut command: Command, rows: u16, columns: u16) -> Self {
        // On macOS `openpt` takes no CLOEXEC, and another test's child must never inherit this.
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let master = File::from(rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap());
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let slave = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: the closure makes only system calls and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                // A terminal starts its shell so, even if the tests run under `nohup` or in the background.
                for signal in 1..32 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let child = command.spawn().unwrap();
        let parser = vt100::Parser::new_with_callbacks(rows.max(2), columns.max(2), 0, Replies::default());
        let display = Arc::new(Mutex::new(Display { parser, received: Vec::new() }));
        let (mut pty, shared) = (master.try_clone().unwrap(), display.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 16384];
            while let Ok(count @ 1..) = pty.read(&mut buffer) {
                let mut display = shared.lock().unwrap();
                display.received.extend(&buffer[..count]);
                display.parser.process(&buffer[..count]);
                let _ = pty.write_all(&std::mem::take(&mut display.parser.callbacks_mut().0));
            }
        });
        Self { master, child, display }
    }

    pub fn press(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until the program has taken every key that was pressed.
    #[track_caller]
    pub fn wait_until_read(&self) {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&self.master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        wait_until("the keys are read", || rustix::io::ioctl_fionread(&slave).unwrap() == 0);
    }

    /// Types a line and Enter, and waits until the cursor has left that line.
    #[track_caller]
    pub fn enter(&self, line: &str) {
        let mark = self.received().len();
        self.press(&format!("{line}\r"));
        self.wait("the line to be taken", |_| self.received().get(mark..).is_some_and(|new| new.contains('\n')));
    }

    /// Runs a line in Nushell, and gives the screen at the next prompt.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.enter(line);
        self.wait_for_prompt()
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.display.lock().unwrap().parser.screen_mut().set_size(rows.max(2), columns.max(2));
        tcsetwinsize(&self.master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// The screen with its colours and cursor.
    pub fn snapshot(&self) -> vt100::Screen {
        self.display.lock().unwrap().parser.screen().clone()
    }

    /// The screen's text, a line for each row.
    pub fn screen(&self) -> String {
        let screen = self.snapshot();
        let rows: Vec<_> = screen.rows(0, screen.size().1).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    /// Reads nothing for a while, as a terminal over a bad connection does.
    pub fn stall(&self, time: std::time::Duration) {
        let _held = self.display.lock().unwrap();
        std::thread::sleep(time);
    }

    pub fn received(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().received).into_owned()
    }

    #[track_caller]
    pub fn wait(&self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.screen();
            if condition(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}. The screen:\n{screen}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait(text, |screen| screen.contains(text))
    }

    /// Waits for an empty `nu>` prompt on the last line.
    #[track_caller]
    pub fn wait_for_prompt(&self) -> String {
        self.wait("an empty prompt", |screen| screen.lines().last() == Some("nu>"))
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the program exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if !std::thread::panicking() {
            super::sandbox::assert_nothing_deprecated(&String::from_utf8_lossy(&self.display.lock().unwrap().received));
        }
    }
}
