fn main() {
    // The macro sees a changed migration by itself, but not a new one.
    println!("cargo:rerun-if-changed=agent");
    println!("cargo:rerun-if-changed=log");
    println!("cargo:rerun-if-changed=mint");
}
