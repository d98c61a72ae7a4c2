//! Writes `vectors/` from the code, and fails when the files differ. `UPDATE_VECTORS=1` rewrites them.
//!
//! Every outcome in a vector is asserted against the real verifier while it is generated.

mod cast;
mod court;
mod encoding;
mod keys;
mod registry;
mod session;
mod sheet;

use std::path::Path;

use assize_wire::Tag;
use sheet::Sheet;

#[test]
fn the_vectors_are_current_and_cover_every_tag() {
    let cast = cast::Cast::new();
    let sheets: [(&str, Sheet); 5] = [
        ("encoding", encoding::sheet()),
        ("keys", keys::sheet(&cast)),
        ("registry", registry::sheet(&cast)),
        ("session", session::sheet(&cast)),
        ("court", court::sheet(&cast)),
    ];
    let is_covered = |tag: &&Tag| sheets.iter().any(|(_, sheet)| sheet.tags.contains(tag));
    assert_eq!(
        Tag::ALL.iter().filter(|tag| !is_covered(tag)).collect::<Vec<_>>(),
        [] as [&Tag; 0],
        "tags without a vector"
    );

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for (name, sheet) in sheets {
        let (path, text) = (root.join(format!("vectors/{name}.json")), sheet.to_json());
        if std::env::var_os("UPDATE_VECTORS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).is_ok_and(|held| held == text),
            "{name}.json is stale: run with UPDATE_VECTORS=1"
        );
    }
    let manual = std::fs::read_to_string(root.join("docs/protocol.md")).unwrap();
    for tag in Tag::ALL {
        let name = tag.label().trim_start_matches("nightshade-").trim_end_matches("-v1");
        assert!(manual.contains(&format!("| `{name}` |")), "docs/protocol.md lacks the tag {name}");
    }
}
