//! The summary that Princeton's jobstats leaves in a job's `AdminComment`: `JS1:`, and then gzipped JSON in base64.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::bufread::GzDecoder;
use serde_json::Value;

pub const PREFIX: &str = "JS1:";
pub const DAMAGED: &str =
    "had jobstats figures in AdminComment that cannot be read, so their GPU use is unknown";
/// Slurm's database keeps no longer comment.
pub const MAX_BYTES: usize = 1 << 16;
/// This is enough for a job of two thousand nodes.
const MAX_UNPACKED_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, Default)]
pub struct GpuUse {
    pub mean_permille: Option<i64>,
    pub idle_gpus: Option<i64>,
}

/// Reads the use of a job's GPUs from its comment. Returns `None` if the summary is damaged or oversized.
pub fn read(comment: &str, gpus: i64) -> Option<GpuUse> {
    let summary =
        comment.split_once(PREFIX).map(|(_, rest)| rest.split_whitespace().next().unwrap_or_default());
    let Some(summary) = summary.filter(|summary| !["Short", "None"].contains(summary)) else {
        return Some(GpuUse::default());
    };
    let (packed, mut json) =
        (STANDARD.decode(Some(summary).filter(|own| own.len() <= MAX_BYTES)?).ok()?, Vec::new());
    GzDecoder::new(&packed[..]).take(MAX_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
    let summary: Value = serde_json::from_slice(&json).ok()?;
    let of_nodes =
        summary["nodes"].as_object()?.values().filter_map(|node| node["gpu_utilization"].as_object());
    let figures = of_nodes.flat_map(|node| node.values()).filter(|figure| !figure.is_null());
    let percents: Vec<f64> = figures
        .map(|figure| figure.as_f64().filter(|percent| (0.0..=100.0).contains(percent)))
        .collect::<Option<_>>()?;
    let count = |count: usize| bursar_domain::signed(count).min(gpus);
    let (is_whole, idle) =
        (count(percents.len()) == gpus, count(percents.iter().filter(|own| **own == 0.0).count()));
    // A mean of some of the GPUs would pass for that of all.
    Some(GpuUse {
        mean_permille: is_whole
            .then(|| (percents.iter().sum::<f64>() * 10.0 / percents.len() as f64).round() as i64),
        idle_gpus: (is_whole || idle > 0).then_some(idle),
    })
}
