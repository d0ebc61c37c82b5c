//! How Slurm writes ids, times, durations, counts and resources.

use bursar_domain::{Calendar, GpuCounts, Instant, Invalid, MAX_GPU_TYPES, invalid, quoted};

use super::layout::Shape;

/// `31`, `31_2`, `33+0`, `32_[1-9%1]`, or any of them and `.step`.
pub fn job_id(text: &str) -> Result<&str, Invalid> {
    const MAX_BYTES: usize = 256;
    let (job, step) = text.split_once('.').unwrap_or((text, ""));
    let is_job = job.starts_with(|c: char| c.is_ascii_digit())
        && job.bytes().all(|byte| byte.is_ascii_digit() || b"_+[]-,%:".contains(&byte))
        && (job.contains('[') || !job.contains(['-', ',', ':']));
    let is_step = step.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+._".contains(&byte));
    // A spreadsheet turns a long id into 1.23E+07, which would pass for a step.
    let is_rounded = step.contains("E+");
    let is_pending_range = job.contains('[');
    if is_job && (is_pending_range || (is_step && !is_rounded && text.len() <= MAX_BYTES)) {
        Ok(text)
    } else {
        Err(invalid!("{} is not a job id", quoted(text)))
    }
}

/// Reads a job id in a table that is not Slurm's.
pub fn plain_id(text: &str) -> Result<&str, Invalid> {
    let is_rounded =
        text.split_once("E+").is_some_and(|(digits, _)| digits.replace(',', ".").parse::<f64>().is_ok());
    if is_rounded {
        return Err(invalid!("{} is an id that a spreadsheet has rounded", quoted(text)));
    }
    text.parse::<bursar_domain::Name>().map(|_| text)
}

/// The readings of a time, or `None` for one that has not come.
pub fn time(text: &str, calendar: &Calendar) -> Result<Option<[Instant; 2]>, Invalid> {
    if is_no_time(text) {
        return Ok(None);
    }
    // A data frame writes a whole number with a point.
    match text.strip_suffix(".0").unwrap_or(text).parse::<i64>() {
        Ok(0) => Ok(None),
        // Anything smaller is from before 1973: rather a spreadsheet's day number, or 20260302.
        Ok(seconds @ 100_000_000..) => Ok(Some([Instant::from_unix(seconds)?; 2])),
        _ if text.contains(':') => calendar
            .readings(text)
            .or_else(|cause| in_iso_form(text).and_then(|iso| calendar.readings(&iso).ok()).ok_or(cause))
            .map(Some),
        _ => Err(invalid!("{} is not a time like 2026-03-02T09:00:00", quoted(text))),
    }
}

/// A time with the year first as a spreadsheet shows it, such as `2026/3/2 9:00` or `2026-03-02 9:00:00 PM`.
fn in_iso_form(text: &str) -> Option<String> {
    let (date, clock) = text.split_once([' ', 'T'])?;
    let (hour, rest) = clock.trim_start().split_once(':')?;
    let numbers: Option<Vec<u32>> =
        date.split(['-', '/', '.']).chain([hour]).map(|part| part.parse().ok()).collect();
    let [year @ 1_000..=9_999, month, day, hour] = numbers?[..] else { return None };
    let rest = rest.to_uppercase();
    let (hour, rest) = match (rest.strip_suffix("AM"), rest.strip_suffix("PM"), hour) {
        (Some(rest), _, 1..=12) => (hour % 12, rest),
        (_, Some(rest), 1..=12) => (hour % 12 + 12, rest),
        _ => (hour, rest.as_str()),
    };
    Some(format!("{year}-{month:02}-{day:02}T{hour:02}:{}", rest.trim_end()))
}

fn is_no_time(text: &str) -> bool {
    ["Unknown", "None", "4294967294", "4294967295"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub fn is_no_limit(text: &str) -> bool {
    let words = ["UNLIMITED", "Partition_Limit", "INVALID", "4294967294", "4294967295"];
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// `[days-]hours:minutes:seconds`, or `minutes:seconds`.
pub fn duration_seconds(text: &str) -> Result<i64, Invalid> {
    let read = || {
        let number = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
        let (days, clock) = text.split_once('-').unwrap_or(("0", text));
        let (hours, minutes, seconds) = match clock.split(':').collect::<Vec<_>>()[..] {
            [hours, minutes, seconds] => (number(hours)?, number(minutes)?, number(seconds)?),
            [minutes, seconds] if clock == text => (0, number(minutes)?, number(seconds)?),
            _ => return None,
        };
        (minutes < 60 && seconds < 60).then_some(((number(days)? * 24 + hours) * 60 + minutes) * 60 + seconds)
    };
    read().ok_or_else(|| invalid!("{} is not a duration like 1-02:30:00", quoted(text)))
}

/// A CPU time may have milliseconds. Slurm gives 0 where it has measured nothing, as with `--allocations`.
pub fn cpu_seconds(text: &str) -> Option<i64> {
    let is_measured = text.bytes().any(|byte| (b'1'..=b'9').contains(&byte));
    duration_seconds(text.split('.').next()?).ok().filter(|_| is_measured)
}

/// A whole number. Slurm writes an exact multiple of 1,024 as `2K`.
pub fn count(text: &str) -> Result<i64, Invalid> {
    let (digits, multiple) = match (text.strip_suffix('K'), text.strip_suffix('M')) {
        (Some(digits), _) => (digits, 1 << 10),
        (_, Some(digits)) => (digits, 1 << 20),
        _ => (text, 1),
    };
    // Slurm also writes an odd multiple of 512 as 1.50K. Any other fraction has been rounded.
    let (digits, half) = match digits.strip_suffix(".50") {
        Some(whole) if multiple > 1 => (whole, multiple / 2),
        _ => (digits, 0),
    };
    let number = digits.parse::<u32>().or_else(|_| formatted_count(digits, text))?;
    Ok(i64::from(number) * multiple + half)
}

/// Reads a count as a data frame or a spreadsheet writes it: `4.0`, `2 000` or `1,250,000`.
fn formatted_count(digits: &str, as_typed: &str) -> Result<u32, Invalid> {
    let unreadable = || invalid!("{} is not a whole number", quoted(as_typed));
    let mark = digits.chars().find(|c| !c.is_ascii_digit()).ok_or_else(unreadable)?;
    let groups: Vec<&str> = digits.split(mark).collect();
    let is_grouped = !digits.starts_with('0')
        && (1..=3).contains(&groups[0].len())
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    let plain = match (mark, &groups[..]) {
        ('.' | ',', [_, _]) if is_grouped => {
            let (value, thousands) = (quoted(as_typed), groups.concat());
            return Err(invalid!(
                "{value} could be {thousands} or a decimal; write a whole number with no point or comma"
            ));
        }
        ('.' | ',' | '\'' | '’' | ' ' | '\u{a0}' | '\u{202f}', _) if is_grouped => groups.concat(),
        ('.' | ',', [whole, fraction]) if fraction.bytes().all(|byte| byte == b'0') => (*whole).to_owned(),
        _ => return Err(unreadable()),
    };
    plain.parse().map_err(|_| unreadable())
}

/// Returns a billing figure's whole part, and the millionths beyond it. Weights that are not whole give a fraction.
fn billing(text: &str) -> Result<(i64, Option<i64>), Invalid> {
    const MILLION: i64 = 1_000_000;
    match text.parse::<f64>() {
        Ok(figure) if (0.0..=f64::from(u32::MAX)).contains(&figure) => {
            let millionths = (figure * 1e6).round() as i64;
            Ok((millionths / MILLION, Some(millionths % MILLION).filter(|rest| *rest > 0)))
        }
        _ => Ok((count(text)?, None)),
    }
}

/// `48000M`, `62.50G` or `2T`. With no suffix it is in MiB.
fn memory_mib(text: &str) -> Result<i64, Invalid> {
    const KIB_EACH: [(char, f64); 5] =
        [('K', 1.0), ('M', 1024.0), ('G', 1_048_576.0), ('T', 1_073_741_824.0), ('P', 1_099_511_627_776.0)];
    let with_unit = KIB_EACH.iter().find_map(|(suffix, kib)| Some((text.strip_suffix(*suffix)?, *kib)));
    let (number, kib) = with_unit.unwrap_or((text, 1024.0));
    let mib = number
        .parse::<f64>()
        .ok()
        .map(|number| number * kib / 1024.0)
        .filter(|mib| (0.0..1e13).contains(mib));
    mib.map(|mib| mib.round() as i64)
        .ok_or_else(|| invalid!("{} is not an amount of memory like 48G", quoted(text)))
}

/// `MaxRSS`, which with no suffix is in bytes. Slurm gives 0 where it has measured nothing.
pub fn resident_bytes(text: &str) -> Option<i64> {
    let power =
        ['K', 'M', 'G', 'T'].iter().position(|suffix| text.ends_with(*suffix)).map_or(0, |index| index + 1);
    let number: f64 = text[..text.len() - power.min(1)].parse().ok()?;
    let bytes = number * (1_u64 << (10 * power)) as f64;
    (1.0..1e18).contains(&bytes).then(|| bytes.round() as i64)
}

/// `ReqMem`: for the job, or before Slurm 21.08 `4Gn` for each node and `4Gc` for each core.
pub fn requested_mib(text: &str, cores: i64, nodes: Option<i64>) -> Option<i64> {
    let (size, times) = match (text.strip_suffix('n'), text.strip_suffix('c')) {
        (Some(size), _) => (size, nodes?),
        (_, Some(size)) => (size, cores),
        _ => (text, 1),
    };
    memory_mib(size).ok()?.checked_mul(times).filter(|mib| *mib > 0)
}

/// Counts the GPUs in `AllocGRES`, which Slurm had until 20.02: `gpu:2`, `gpu:k80:2`, or with its number for GPUs,
/// `7696487:2`.
pub fn gres_gpus(text: &str) -> GpuCounts {
    let gpus = |item: &str| {
        let parts = Vec::from_iter(item.split(':'));
        let (["gpu" | "7696487", rest @ ..], last) = (&parts[..], parts.last()?) else { return None };
        let count = last.parse::<u32>().ok().filter(|_| !rest.is_empty());
        let name = rest[..rest.len() - usize::from(count.is_some())].first();
        Some((name.and_then(|name| name.parse().ok()), count.map_or(1, i64::from)))
    };
    text.split(',').filter_map(gpus).collect()
}

/// `CANCELLED by 1003` is `CANCELLED`. Any word will do, as schedulers add states.
pub fn state(text: &str) -> String {
    text.split_whitespace().next().unwrap_or_default().trim_end_matches('+').to_uppercase()
}

/// A list such as `billing=12,cpu=6,gres/gpu=1,mem=48G,node=1`. Counts are totals for the job.
#[derive(Debug, Default)]
pub struct Resources {
    pub cores: Option<i64>,
    pub gpus: i64,
    pub gpu_types: GpuCounts,
    pub nodes: Option<i64>,
    pub memory_mib: Option<i64>,
    pub billing: Option<i64>,
    pub billing_millionths: Option<i64>,
}

impl Resources {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        // Slurm leaves a billing figure of 0 out of the list.
        let mut resources = Self { billing: Some(0), ..Self::default() };
        let (mut untyped_gpus, mut typed_gpus) = (None, Vec::new());
        for pair in text.split(',') {
            let (name, value) = pair
                .split_once('=')
                .ok_or_else(|| invalid!("{} is not a list like cpu=8,node=1", quoted(text)))?;
            match name.trim() {
                "cpu" => resources.cores = Some(count(value)?),
                "node" => resources.nodes = Some(count(value)?),
                "mem" => resources.memory_mib = Some(memory_mib(value)?),
                "billing" => {
                    let (whole, millionths) = billing(value)?;
                    (resources.billing, resources.billing_millionths) = (Some(whole), millionths);
                }
                "gres/gpu" => untyped_gpus = Some(count(value)?),
                name if name.starts_with("gres/gpu:") => {
                    typed_gpus.push((name["gres/gpu:".len()..].parse().ok(), count(value)?))
                }
                _ => {}
            }
        }
        let typed = GpuCounts::from_iter(typed_gpus.into_iter().take(MAX_GPU_TYPES));
        let gpus = untyped_gpus.unwrap_or(typed.total());
        Ok(Self { gpus, gpu_types: typed.within(gpus), ..resources })
    }
}

/// A quick test, looser than reading, of whether text can stand in a column.
pub fn has_shape(text: &str, shape: Shape) -> bool {
    let text = text.trim();
    text.is_empty()
        || match shape {
            Shape::FreeText | Shape::Other => true,
            Shape::JobId => job_id(text).is_ok(),
            Shape::Time => {
                is_no_time(text) || (text.len() >= 9 && text.starts_with(|c: char| c.is_ascii_digit()))
            }
            Shape::Duration => {
                is_no_limit(text) || duration_seconds(text.split('.').next().unwrap_or(text)).is_ok()
            }
            Shape::Count => is_no_limit(text) || count(text).is_ok(),
            Shape::Resources => text.contains('='),
            Shape::State => text.starts_with(|c: char| c.is_ascii_uppercase()),
        }
}
