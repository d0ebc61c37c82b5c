//! The command that sets one quota on Lustre, GPFS or ZFS. Bursar only ever prints it.

use bursar_domain::storage::{Bytes, Counted, Size, System};

use crate::books::storage::{Holding, Seen};
use crate::directory::filesystems::Filesystem;

/// Returns the command, or why none would be safe.
pub(super) fn setting(
    filesystem: &Filesystem,
    system: System,
    own: &Holding,
    size: Size,
) -> Result<String, &'static str> {
    let (terms, place) = (&filesystem.terms, filesystem.place());
    if own.present().count() > 1 {
        return Err("it has several directories, which need a quota each");
    }
    // Only a report of the file system's own tools has the name that those tools take.
    let seen = own.present().next().filter(|seen| seen.kind.is_some());
    let (name, root) =
        (place.relative(seen.map_or(&own.name, |seen| &seen.name)), place.path.unwrap_or(place.name));
    let kind = seen.and_then(|seen| seen.kind).or(terms.counts).unwrap_or(Counted::Directory);
    // Quoting keeps a name from the shell. These would still mean something to the tool, or look like another name.
    if [name, root].iter().any(|text| text.starts_with('-') || text.contains([':', ',', '=', '@', '\\'])) {
        return Err("its name has a character that the command would misread");
    }
    if name == "root" || seen.is_some_and(|seen| seen.alias.as_deref() == Some("0")) {
        return Err("a limit on root could stop the whole file system");
    }
    let hard = |soft: i64| soft.saturating_add(soft / 100 * i64::from(terms.hard_limit_percent));
    let kib = (size.bytes.0 + Bytes::KIB.0 - 1) / Bytes::KIB.0;
    let (space, files) = (
        [kib, hard(kib)].map(|kib| format!("{kib}K")),
        size.files.map(|own| [own, hard(own)].map(|own| own.to_string())),
    );
    let mut words: Vec<String> = Vec::new();
    let mut add = |more: &[&str]| words.extend(more.iter().map(|word| (*word).to_owned()));
    match system {
        System::Lustre => {
            let (flag, id) = match kind {
                Counted::Directory => (
                    "-p",
                    project_id(name, seen)
                        .ok_or("Lustre needs its project id, so give that as the quota's directory")?,
                ),
                Counted::Group => ("-g", name),
                Counted::User => ("-u", name),
            };
            add(&["lfs", "setquota", flag, id, "-b", &space[0], "-B", &space[1]]);
            files.iter().for_each(|[soft, hard]| add(&["-i", soft, "-I", hard]));
            add(&[root]);
        }
        System::Gpfs => {
            match kind {
                Counted::Directory if name.contains('/') => {
                    return Err("GPFS needs its fileset, so give that as the quota's directory");
                }
                Counted::Directory => add(&["mmsetquota", &format!("{root}:{name}")]),
                Counted::Group => add(&["mmsetquota", root, "--group", name]),
                Counted::User => add(&["mmsetquota", root, "--user", name]),
            }
            add(&["--block", &space.join(":")]);
            files.iter().for_each(|both| add(&["--files", &both.join(":")]));
        }
        System::Zfs if kind != Counted::Directory || name.starts_with('/') => {
            return Err("ZFS needs its dataset, so give that as the quota's directory");
        }
        System::Zfs => {
            let is_whole = name.split('/').next() == root.split('/').next() && name.contains('/');
            add(&[
                "zfs",
                "set",
                &format!("quota={}", size.bytes.0),
                &if is_whole { name.to_owned() } else { format!("{root}/{name}") },
            ]);
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).map_err(|_| "its name cannot be quoted")
}

fn project_id<'a>(name: &'a str, seen: Option<&'a Seen>) -> Option<&'a str> {
    [Some(name), seen.and_then(|seen| seen.alias.as_deref())]
        .into_iter()
        .flatten()
        .find(|id| id.parse::<u32>().is_ok_and(|id| id > 0))
}
