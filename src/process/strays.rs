//! Without a sandbox, a process can leave its group. On Linux census adopts it, and so can end it.

#[cfg(target_os = "linux")]
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid};

#[cfg(target_os = "linux")]
pub fn adopt() {
    // Without it, only the processes that stay in their group are ended.
    let _ = set_child_subreaper(Some(getpid()));
}

/// Ends census's own children, then theirs. No job may be running.
#[cfg(target_os = "linux")]
pub fn end_all() {
    const GENERATIONS: usize = 1000;
    for _ in 0..GENERATIONS {
        let children = children();
        if children.is_empty() {
            return;
        }
        children.iter().for_each(|child| kill_process(*child, Signal::KILL).unwrap_or_default());
        for child in &children {
            let _ = waitpid(Some(*child), WaitOptions::empty());
        }
    }
}

#[cfg(target_os = "linux")]
fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        (stat.rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn adopt() {}

#[cfg(not(target_os = "linux"))]
pub fn end_all() {}
