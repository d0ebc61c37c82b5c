//! A record that is one line of JSON, as the Open Cluster Scheduler writes it from release 9.

use bursar_domain::{Invalid, invalid};
use serde_json::Value;

use super::Record;
use crate::Content;

pub fn is_record(line: &str) -> bool {
    let is_key = |(_, after): (&str, &str)| after.trim_start().starts_with(':');
    line.trim_start().starts_with('{') && line.split_once("\"job_number\"").is_some_and(is_key)
}

pub fn read(line: &str) -> Result<Content, Invalid> {
    let record: Value =
        serde_json::from_str(line).map_err(|cause| invalid!("its JSON cannot be read: {cause}"))?;
    let given = |place: &str| match record.pointer(place)? {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()),
        // A number that has passed through a float may have a point or an exponent.
        other => Some(other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string())),
    };
    let text = |place: &str| given(place).unwrap_or_default();
    let needed = |place: &str| given(place).ok_or_else(|| invalid!("it has no {}", &place[1..]));
    let or_zero = |place: &str| given(place).unwrap_or("0".into());
    Record {
        qname: &text("/qname"),
        owner: &needed("/owner")?,
        job_name: &text("/job_name"),
        job_number: &needed("/job_number")?,
        task_number: &or_zero("/task_number"),
        pe_taskid: &text("/pe_taskid"),
        account: &text("/account"),
        project: &text("/project"),
        submission_time: &or_zero("/submission_time"),
        start_time: &needed("/start_time")?,
        end_time: &needed("/end_time")?,
        failed: &or_zero("/failed"),
        exit_status: &or_zero("/exit_status"),
        ru_wallclock: &or_zero("/usage/rusage/ru_wallclock"),
        slots: &needed("/slots")?,
        cpu: &given("/usage/usage/cpu").unwrap_or_else(|| text("/usage/eusage/cpu")),
        category: &text("/category"),
    }
    .content()
}
