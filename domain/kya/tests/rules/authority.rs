//! A throwaway timestamp authority over `openssl ts`: a root, an intermediate and a signer.

use std::{fs, process::Command};

const CONFIGURATION: &str = "
[req]
distinguished_name = ca
[ca]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
subjectKeyIdentifier = hash
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = intermediate.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256, sha512
";

pub const ECDSA: &str = "ec -pkeyopt ec_paramgen_curve:P-256";

pub struct Authority(tempfile::TempDir);

impl Authority {
    /// `key` is what follows `-newkey`, and `settings` are further lines for the TSA's section.
    pub fn new(key: &str, settings: &str) -> Self {
        let authority = Self(tempfile::tempdir().unwrap());
        authority.write("openssl.cnf", format!("{CONFIGURATION}{settings}\n").as_bytes());
        authority.write("serial", b"01\n");
        let request = "req -config openssl.cnf -nodes -newkey";
        authority.openssl(&format!(
            "{request} {ECDSA} -x509 -days 2 -extensions ca -subj /CN=root -keyout root.key -out root.pem"
        ));
        authority.openssl(&format!(
            "{request} {ECDSA} -subj /CN=ca -keyout intermediate.key -out intermediate.csr"
        ));
        authority.openssl(&format!("{request} {key} -subj /CN=tsa -keyout signer.key -out signer.csr"));
        authority.certify("intermediate", "root", "ca");
        authority.certify("signer", "intermediate", "signer");
        authority
    }

    pub fn certify(&self, subject: &str, issuer: &str, extensions: &str) {
        self.openssl(&format!(
            "x509 -req -in {subject}.csr -CA {issuer}.pem -CAkey {issuer}.key -CAcreateserial -days 2 \
             -extfile openssl.cnf -extensions {extensions} -out {subject}.pem"
        ));
    }

    pub fn reply(&self, query: &[u8]) -> Vec<u8> {
        self.write("query", query);
        self.openssl("ts -reply -config openssl.cnf -queryfile query")
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: &[u8]) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    pub fn openssl(&self, arguments: &str) -> Vec<u8> {
        let command =
            Command::new("openssl").args(arguments.split_whitespace()).current_dir(&self.0).output();
        let output = command.expect("these tests need the openssl command");
        assert!(output.status.success(), "openssl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}
