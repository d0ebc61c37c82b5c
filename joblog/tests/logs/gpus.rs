//! The types of a job's GPUs, and how much it used of them and of its memory.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bursar_domain::Run;
use bursar_joblog::Content;
use serde_json::{Value, json};

use crate::{gzip, read, runs};

const HEADER: &str = "JobID|User|Account|Start|End|AllocTRES|MaxRSS|NTasks|TRESUsageInMax|AdminComment\n";

fn line(id: &str, gpus: &str, rest: &str) -> String {
    let user = if id.contains('.') { "" } else { "ada" };
    format!("{id}|{user}|optics|1714564800|1714568400|cpu=4,mem=8G,node=2,{gpus}|{rest}\n")
}

fn sole(log: impl AsRef<[u8]>) -> Run {
    let mut all = runs(read(log).unwrap());
    assert_eq!(all.len(), 1);
    all.remove(0).run
}

fn gpus_of(log: impl AsRef<[u8]>) -> String {
    let run = sole(log);
    format!("{}: {}", run.gpus, run.gpu_types)
}

fn jobstats(of_nodes: &[Value]) -> String {
    let nodes = of_nodes
        .iter()
        .enumerate()
        .map(|(index, own)| (format!("n{index}"), json!({"gpu_utilization": own})));
    let summary = json!({"gpus": 2, "nodes": Value::Object(nodes.collect())});
    format!("JS1:{}", STANDARD.encode(gzip(summary.to_string().as_bytes())))
}

#[test]
fn sacct_gives_types_in_any_case_and_nothing_else_is_one() {
    for (tres, expected) in [
        ("gres/gpu=2", "2: "),
        ("gres/gpu:A100=2,gres/gpu=2", "2: a100=2"),
        ("gres/gpu:h100=1,gres/gpu:a100=2", "3: a100=2, h100=1"),
        ("gres/gpu=3,gres/gpu:1g.10gb=1", "3: 1g.10gb=1"),
        ("gres/gpu=1,gres/gpumem=4G,gres/gpuutil=80", "1: "),
        ("gres/gpu=1,gres/gpu:a100=4", "1: a100=1"),
    ] {
        assert_eq!(gpus_of(HEADER.to_owned() + &line("1", tres, "|||")), expected, "{tres}");
    }
}

#[test]
fn jobstats_gives_a_mean_only_if_it_has_every_gpu() {
    for (comment, expected) in [
        (jobstats(&[json!({"0": 91.5}), json!({"3": 0})]), (Some(458), Some(1))),
        (format!("a note {} and more", jobstats(&[json!({"0": 100, "1": 50})])), (Some(750), Some(0))),
        (jobstats(&[json!({"0": 80})]), (None, None)),
        (jobstats(&[json!({"0": 0, "1": null})]), (None, Some(1))),
        ("JS1:Short".into(), (None, None)),
        ("JS1:None".into(), (None, None)),
        ("a note".into(), (None, None)),
    ] {
        let run = sole(HEADER.to_owned() + &line("1", "gres/gpu=2", &format!("|||{comment}")));
        assert_eq!((run.gpu_use_permille, run.idle_gpus), expected, "{comment}");
    }
}

#[test]
fn a_damaged_or_oversized_comment_costs_only_its_figures() {
    let (sound, plain) =
        (jobstats(&[json!({"0": 50, "1": 50})]), sole(HEADER.to_owned() + &line("1", "gres/gpu=2", "|||")));
    for comment in [
        sound[..sound.len() - 20].to_owned(),
        "JS1:!!!".into(),
        format!("JS1:{}", STANDARD.encode("not packed")),
        format!("JS1:{}", STANDARD.encode(gzip(&vec![b' '; 4 << 20]))),
        format!("JS1:{}", STANDARD.encode(gzip(&vec![b'['; 100_000]))),
        format!("JS1:{}", "A".repeat(3 << 20)),
        jobstats(&[json!({"0": 250, "1": -4})]),
    ] {
        let rows = read(HEADER.to_owned() + &line("1", "gres/gpu=2", &format!("|||{comment}"))).unwrap();
        assert!(
            matches!(&rows[0].content, Content::Run { doubt: Some(doubt), .. } if doubt.contains("AdminComment"))
        );
        assert_eq!(runs(rows)[0].run, plain);
    }
}

#[test]
fn steps_give_the_peak_of_memory_and_show_only_that_gpus_were_never_used() {
    let of = |gpus: &str, steps: &[(&str, &str)]| {
        let steps = steps.iter().map(|(id, figures)| line(id, gpus, &format!("{figures}|")));
        let run =
            sole([HEADER.to_owned(), line("1", gpus, "|||")].into_iter().chain(steps).collect::<String>());
        (run.memory_used_mib, run.gpu_use_permille, run.idle_gpus)
    };
    let (unused, used) = ("512M|1|gres/gpuutil=0", "1G|3|gres/gpuutil=97");
    assert_eq!(
        of("gres/gpu=2", &[("1.batch", unused), ("1.extern", "1024K|2|")]),
        (Some(512), None, Some(2))
    );
    assert_eq!(of("gres/gpu=2", &[("1.batch", unused), ("1.0", used)]), (Some(3072), None, None));
    assert_eq!(of("gres/gpu=2", &[("1.batch", unused), ("1.0", "||")]), (Some(512), None, None));
    assert_eq!(of("gres/gpu:1g.10gb=1", &[("1.batch", unused)]), (Some(512), None, None));
    assert_eq!(of("gres/gpu=2", &[("1.batch", "||gres/gpumem=9000M,gres/gpuutil=0")]), (None, None, None));
    assert_eq!(of("gres/gpu=2", &[("2.batch", unused)]), (None, None, None));
}

#[test]
fn json_has_the_same_figures() {
    let line = include_str!("data/sacct.json").lines().nth(1).unwrap();
    let mut job: Value = serde_json::from_str(line.trim_end_matches(',')).unwrap();
    let gres = |name, count| json!({"type": "gres", "name": name, "count": count});
    job["tres"]["allocated"].as_array_mut().unwrap().extend([gres("gpu", 2), gres("gpu:H100", 2)]);
    job["comment"]["administrator"] = jobstats(&[json!({"0": 20, "1": 40})]).into();
    job["steps"] = json!([{"step": {"name": "batch"}, "tasks": {"count": 2}, "tres": {"requested": {"max": [{"type": "mem", "count": 1 << 30}]}}}]);
    let run = sole(json!({"jobs": [job]}).to_string());
    assert_eq!(
        (run.gpu_types.to_string(), run.gpu_use_permille, run.memory_used_mib),
        ("h100=2".into(), Some(300), Some(2048))
    );
    job["comment"]["administrator"] = format!("JS1:{}", "A".repeat(3 << 20)).into();
    assert_eq!(
        sole(json!({"jobs": [job]}).to_string()),
        Run { gpu_use_permille: None, idle_gpus: None, ..run }
    );
}

#[test]
fn other_schedulers_give_what_their_records_have() {
    let pbs = |resources: &str| {
        gpus_of(format!(
            "05/01/2024 09:00:00;E;1.srv;user=ada account=optics start=1714564800 end=1714568400 \
             Resource_List.ncpus=4 Resource_List.ngpus=5 {resources} resources_used.walltime=01:00:00\n"
        ))
    };
    assert_eq!(
        pbs("Resource_List.select=2:ngpus=2:gpu_type=A100+1:ngpus=1:gpu_type=h100"),
        "5: a100=4, h100=1"
    );
    assert_eq!(pbs("Resource_List.select=5:ngpus=1 Resource_List.gpu_model=v100"), "5: v100=5");
    assert_eq!(pbs("Resource_List.select=5:ngpus=1"), "5: ");

    // This job has 32 slots on two hosts.
    let record = include_str!("data/lsb.acct").lines().nth(3).unwrap();
    let lsf = |requirement: &str| gpus_of(record.replace("span[ptile=2]", requirement) + "\n");
    assert_eq!(lsf("select[gpu_model0=='TeslaV100'] rusage[mem=4:ngpus_physical=2.00]"), "4: teslav100=4");
    assert_eq!(lsf("rusage[ngpus_physical=1.00/task]"), "32: ");

    let record = include_str!("data/grid-engine.log").lines().nth_back(1).unwrap();
    let grid_engine = |category: &str| gpus_of(record.replacen(":NONE:", &format!(":{category}:"), 1) + "\n");
    assert_eq!(grid_engine("-l gpu=2,gpu_type=A100,h_rt=3600"), "2: a100=2");
    assert_eq!(grid_engine("-l gpu=0.5 -soft -l gpu_type=a100"), "1: ");
}
