//! What each of ColdFront's resources is in Bursar: a cluster, a queue, a file system or nothing.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::storage::Bytes;
use bursar_domain::{Invalid, Name, counted, quoted};

use super::dump::{Dump, RESOURCE, Record};
use crate::workflows::adoption::Summary;

const RESOURCE_TYPE: &str = "resource.resourcetype";

#[derive(Clone)]
pub(super) enum Resource {
    Cluster {
        name: Name,
        cores: Option<i64>,
    },
    Queue {
        cluster: Name,
        name: Name,
    },
    /// The unit is that of an allocation's quantity, if the resource's label for it names one.
    Filesystem {
        name: Name,
        unit: Option<Bytes>,
    },
    Other,
}

/// Makes a name that a scheduler can take of the first words of a text.
pub(super) fn name_from(text: &str, otherwise: &str) -> Result<Name, Invalid> {
    const MAX_LENGTH: usize = 32;
    let (plain, mut name) = (deunicode::deunicode(text).to_lowercase(), String::new());
    for word in plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !name.is_empty() && name.len() + word.len() >= MAX_LENGTH {
            // A name that is cut short reads badly if it ends in "of the".
            while let Some((start, "a" | "an" | "and" | "for" | "in" | "of" | "on" | "the" | "to" | "with")) =
                name.rsplit_once('-')
            {
                name.truncate(start.len());
            }
            break;
        }
        name.extend([if name.is_empty() { "" } else { "-" }, &word[..word.len().min(MAX_LENGTH)]]);
    }
    if name.is_empty() { otherwise } else { &name }.parse()
}

pub(super) fn plain(text: &str) -> Option<Name> {
    text.parse::<Name>().ok().filter(|name| Name::is_plain(name.as_str()))
}

/// Returns what each resource is, by its number.
pub(super) fn all(dump: &Dump, summary: &mut Summary) -> Result<BTreeMap<i64, Resource>, Invalid> {
    const USED: [&str; 3] = ["slurm_cluster", "Core Count", "quantity_label"];
    let (mut attributes, mut unused) = (HashMap::new(), BTreeMap::<String, i64>::new());
    for record in dump.all("resource.resourceattribute") {
        let name = dump.label(record, "resource_attribute_type", "resource.resourceattributetype")?;
        if !USED.contains(&name.as_str()) {
            *unused.entry(name.clone()).or_default() += 1;
        }
        attributes.insert((dump.one(record, "resource", RESOURCE)?.pk, name), record.text("value"));
    }
    let attribute = |record: &Record, name: &str| {
        attributes.get(&(record.pk, name.to_owned())).map_or("", String::as_str)
    };
    let own_name = |record: &Record| name_from(&record.text("name"), &format!("resource-{}", record.pk));
    let cluster_name =
        |record: &Record| plain(attribute(record, "slurm_cluster")).map_or_else(|| own_name(record), Ok);
    let mut all = BTreeMap::new();
    for record in dump.all(RESOURCE) {
        let (kind, title) = (dump.label(record, "resource_type", RESOURCE_TYPE)?, record.text("name"));
        let parent = dump.optional(record, "parent_resource", RESOURCE)?;
        let parent_kind = parent
            .map(|own| dump.label(own, "resource_type", RESOURCE_TYPE))
            .transpose()?
            .unwrap_or_default();
        let resource = match (kind.as_str(), parent) {
            ("Cluster", _) => {
                let (name, cores) = (cluster_name(record)?, attribute(record, "Core Count").parse().ok());
                if plain(attribute(record, "slurm_cluster")).is_none() {
                    summary.leave_out(
                        format!("The name of the cluster {}", quoted(&title)),
                        format!("It has no slurm_cluster, so it is called {name}."),
                    );
                }
                Resource::Cluster { name, cores: cores.filter(|own| (1..=1_000_000_000).contains(own)) }
            }
            ("Cluster Partition", Some(parent)) if parent_kind == "Cluster" => Resource::Queue {
                cluster: cluster_name(parent)?,
                name: plain(&title).map_or_else(|| own_name(record), Ok)?,
            },
            ("Storage", _) if parent_kind != "Cloud" => {
                let words = attribute(record, "quantity_label").split(|c: char| !c.is_alphabetic());
                let mut units = words.filter(|word| word.len() > 1).filter_map(Bytes::unit);
                let unit = units.next().filter(|first| units.all(|other| other == *first));
                Resource::Filesystem { name: own_name(record)?, unit }
            }
            _ => {
                let kind = if kind == "Storage" { "cloud storage".into() } else { kind.to_lowercase() };
                summary.leave_out(
                    format!("The {kind} {}", quoted(&title)),
                    "Bursar has only clusters, their queues and file systems.",
                );
                Resource::Other
            }
        };
        all.insert(record.pk, resource);
    }
    for (name, count) in unused {
        summary.leave_out(
            format!("The attribute {name} of {}", counted(count, "resource")),
            "Bursar has no such setting.",
        );
    }
    Ok(all)
}
