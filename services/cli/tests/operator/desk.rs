//! Running the commands that may ask for a passphrase or for consent.

#[path = "../common/folder.rs"]
mod folder;

use std::{
    io::{Read, Write},
    process::{Output, Stdio},
};

use age::secrecy::ExposeSecret;
use serde_json::Value;

pub use self::folder::{ASSIZE, Desk};

impl Desk {
    /// Writes a new age identity to the file, and returns its recipient.
    pub fn identity(&self, name: &str) -> String {
        let identity = age::pq::Identity::generate();
        self.write(name, format!("# for a test\r\n{}\r\n", identity.to_string().expose_secret()));
        identity.to_public().to_string()
    }

    /// In a session of its own, the command cannot reach the terminal that runs the tests.
    pub fn run(&self, arguments: &str) -> Output {
        self.program("setsid").args(["--wait", ASSIZE]).args(arguments.split_whitespace()).output().unwrap()
    }

    /// Runs on a pseudo-terminal, types each answer once its prompt shows, and returns the screen.
    pub fn converse(&self, arguments: &str, dialogue: &[(&str, &str)]) -> String {
        let mut script = self.program("script");
        script.args(["--quiet", "--command", &format!("'{ASSIZE}' {arguments}"), "/dev/null"]);
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut keyboard, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let mut screen = Vec::new();
        for (prompt, answer) in dialogue {
            while !screen.ends_with(prompt.as_bytes()) {
                let mut byte = [0];
                assert!(output.read_exact(&mut byte).is_ok(), "{}", String::from_utf8_lossy(&screen));
                screen.extend(byte);
            }
            writeln!(keyboard, "{answer}").unwrap();
        }
        output.read_to_end(&mut screen).unwrap();
        child.wait().unwrap();
        String::from_utf8(screen).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let run = self.run(&format!("{arguments} --json"));
        assert!(run.status.success(), "{arguments}: {}", String::from_utf8_lossy(&run.stderr));
        serde_json::from_slice(&run.stdout).unwrap()
    }

    /// Returns the message.
    #[track_caller]
    pub fn assert_fails(&self, arguments: &str, cause: &str) -> String {
        let run = self.run(arguments);
        let message = String::from_utf8(run.stderr).unwrap();
        assert!(!run.status.success() && message.contains(cause), "{arguments}: {}: {message}", run.status);
        message
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
