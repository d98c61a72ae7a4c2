//! The RFC 8785 pairs in the folder named by `ASSIZE_VECTORS`.

use std::{env, fs, path::PathBuf};

#[test]
fn every_input_canonicalises_to_its_output() {
    let root = env::var_os("ASSIZE_VECTORS").expect("set ASSIZE_VECTORS to the folder of vectors");
    let folder = PathBuf::from(root).join("rfc8785-jcs");
    let inputs: Vec<_> = fs::read_dir(folder.join("input")).unwrap().map(Result::unwrap).collect();
    assert!(!inputs.is_empty(), "no cases in {}", folder.display());
    for input in inputs {
        let value = assize_json::parse(&fs::read(input.path()).unwrap()).unwrap();
        let expected = fs::read(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(assize_json::canonical(&value), expected, "{:?}", input.file_name());
    }
}
