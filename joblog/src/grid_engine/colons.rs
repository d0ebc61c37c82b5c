//! A record whose fields are parted by colons.

use bursar_domain::{Invalid, invalid};

use super::Record;
use crate::{Content, rounded};

const SLOTS: usize = 34;
/// The options of `qsub`, which may hold colons themselves.
const CATEGORY: usize = 39;

pub fn is_record(line: &str) -> bool {
    let fields: Vec<&str> = line.splitn(CATEGORY + 1, ':').collect();
    fields.len() > CATEGORY && [5, 8, 9, 10].iter().all(|place| fields[*place].parse::<u64>().is_ok())
}

pub fn read(line: &str) -> Result<Content, Invalid> {
    let fields: Vec<&str> = line.split(':').collect();
    if fields.len() <= CATEGORY + 2 {
        return Err(invalid!("it has {} fields where at least {} are expected", fields.len(), CATEGORY + 3));
    }
    // The wait for input and output, a decimal, follows the category. Then comes the id of a parallel job's task.
    let after_category = (CATEGORY + 1..fields.len() - 1)
        .find(|place| fields[*place].contains('.') && rounded(fields[*place]).is_some())
        .unwrap_or(CATEGORY + 1);
    Record {
        qname: fields[0],
        owner: fields[3],
        job_name: fields[4],
        job_number: fields[5],
        account: fields[6],
        submission_time: fields[8],
        start_time: fields[9],
        end_time: fields[10],
        failed: fields[11],
        exit_status: fields[12],
        ru_wallclock: fields[13],
        project: fields[SLOTS - 3],
        slots: fields[SLOTS],
        task_number: fields[SLOTS + 1],
        cpu: fields[SLOTS + 2],
        category: &fields[CATEGORY..after_category].join(":"),
        pe_taskid: fields[after_category + 1],
    }
    .content()
}
