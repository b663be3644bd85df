//! Cline: sessions, and hooks that are files.

use crate::support::Machine;
use crate::support::live::GUARD;

#[test]
fn counts_each_call_once() {
    super::counts::assert_recorded("cline", &["calls"]);
}

#[test]
fn wiring_leaves_the_users_own_hook_file_alone() {
    let own = "#!/bin/sh\necho '{}'\n";
    let machine = Machine::new().script("guard.sh", GUARD).write("census.toml", crate::wire::PLAN);
    let machine = machine.script(".cline/hooks/PreToolUse.sh", own);
    assert_eq!(machine.census(&["wire", "--host", "cline", "--write"]).code, 0);
    assert_eq!(machine.read(".cline/hooks/PreToolUse.sh"), own);
    assert!(machine.read(".cline/hooks/PreToolUse.bash").contains("hook --host cline"));
}
