//! Slurm records the use of memory and GPUs on a job's steps, which follow the job in a log.

use std::collections::VecDeque;

use bursar_domain::{GpuType, Run};

use crate::{Content, Format, LogError, Row};

/// Slurm looks at a step every 30 seconds by default, so it may miss what a shorter job does.
const MIN_SAMPLED_SECONDS: i64 = 120;
/// Beyond this many, a job's steps are given out before the job.
const MAX_STEPS_KEPT: usize = 1_000;

/// What one or more steps of a job have used.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StepUse {
    job_id: String,
    peak_bytes: Option<i64>,
    /// Whether the GPUs may have been used, as one of the steps has used them or has no figure. `None` if no step counts.
    may_have_used_gpus: Option<bool>,
}

impl StepUse {
    /// `largest_task` is Slurm's `MaxRSS`. Like its `seff`, this takes every task to be as large. A step that has taken GPU
    /// memory must have a `peak_gpu_use` above 0.
    pub(crate) fn new(
        job_id: &str,
        is_extern: bool,
        largest_task: Option<i64>,
        tasks: Option<i64>,
        peak_gpu_use: Option<u64>,
    ) -> Self {
        Self {
            job_id: job_id.to_owned(),
            peak_bytes: largest_task.map(|bytes| bytes.saturating_mul(tasks.unwrap_or(1).max(1))),
            // The extern step is mostly empty, so it can show only that the GPUs were used.
            may_have_used_gpus: match is_extern {
                true => (peak_gpu_use > Some(0)).then_some(true),
                false => Some(peak_gpu_use != Some(0)),
            },
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
        self.may_have_used_gpus = self.may_have_used_gpus.max(other.may_have_used_gpus);
    }

    /// The peak of `gres/gpuutil` can show only that no GPU was ever used. NVIDIA's driver gives 0 for every slice.
    pub(crate) fn apply_to(&self, run: &mut Run) {
        const MIB: i64 = 1 << 20;
        let peak_mib = self.peak_bytes.map(|bytes| bytes / MIB + i64::from(bytes % MIB > 0));
        run.memory_used_mib = run.memory_used_mib.max(peak_mib);
        if self.may_have_used_gpus == Some(false)
            && run.gpus > 0
            && run.elapsed_seconds >= MIN_SAMPLED_SECONDS
            && !run.gpu_types.types().any(GpuType::is_slice)
        {
            run.idle_gpus.get_or_insert(run.gpus);
        }
    }
}

/// A format whose jobs get the figures of the steps below them.
pub(crate) struct WithSteps<Rows> {
    rows: Rows,
    /// The last job, while more of its steps may come.
    job: Option<(Row, StepUse)>,
    /// These rows have been read, and come after that job.
    later: VecDeque<Result<Option<Row>, LogError>>,
}

impl<Rows: Format> WithSteps<Rows> {
    pub(crate) fn new(rows: Rows) -> Self {
        Self { rows, job: None, later: VecDeque::new() }
    }

    fn finish_job(&mut self) -> Option<Row> {
        let (mut row, used) = self.job.take()?;
        if let Content::Run { reported, .. } = &mut row.content {
            used.apply_to(&mut reported.run);
        }
        Some(row)
    }

    fn note(&mut self, step: &StepUse) {
        if let Some((Row { content: Content::Run { reported, .. }, .. }, used)) = &mut self.job
            && reported.run.identity().ids().any(|id| id == step.job_id)
        {
            used.add(step);
        }
    }
}

impl<Rows: Format> Format for WithSteps<Rows> {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        loop {
            let waiting = if self.job.is_none() { self.later.pop_front() } else { None };
            let mut next = waiting.unwrap_or_else(|| self.rows.next_row());
            if let Ok(Some(Row { content, .. })) = &mut next
                && let Content::MeasuredStep(step) = content
            {
                self.note(step);
                *content = Content::Step;
            }
            let content = next.as_ref().ok().and_then(|row| Some(&row.as_ref()?.content));
            match (content, self.job.is_some()) {
                (Some(Content::Run { .. }), false) => self.job = next?.map(|row| (row, StepUse::default())),
                (Some(Content::Step | Content::Continuation), true) if self.later.len() < MAX_STEPS_KEPT => {
                    self.later.push_back(next)
                }
                (Some(Content::Step | Content::Continuation), true) | (_, false) => return next,
                (_, true) => {
                    self.later.push_back(next);
                    return Ok(self.finish_job());
                }
            }
        }
    }
}
