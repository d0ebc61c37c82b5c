//! How each of the demo's groups works, and how it is funded.

pub struct Group {
    pub account: &'static str,
    /// Each user runs about two thirds as many jobs as the one before.
    pub users: &'static [&'static str],
    pub job_names: &'static [&'static str],
    pub jobs_a_day: f64,
    pub core_counts: &'static [i64],
    pub gpus: i64,
    pub median_minutes: f64,
    /// The group runs jobs from the first of these days before today to the second.
    pub active_days_ago: (i64, i64),
    /// For this many days, the first user has run more than the whole group used to.
    pub rush_days: i64,
    pub funding: Funding,
}

#[derive(Clone, Copy)]
pub enum Funding {
    Grants(&'static [Term]),
    /// The group has awards from the committee.
    Awards(&'static [Term]),
    /// The group has parts of the physics budget.
    Parts(&'static [Term]),
    Pair,
    /// The group has a recharging share and a condo account.
    Recharge,
    /// The group has a free allocation each quarter, and pays for the rest.
    FreeTier,
    None,
}

/// A grant of whole months, counted from the current one.
pub struct Term {
    pub first_month: i8,
    pub months: i8,
    /// The group spends at this percentage of an even pace.
    pub pace_percent: i64,
}

pub const fn term(first_month: i8, months: i8, pace_percent: i64) -> Term {
    Term { first_month, months, pace_percent }
}

pub const USUAL: Group = Group {
    account: "",
    users: &[],
    job_names: &["run"],
    jobs_a_day: 8.0,
    core_counts: &[16, 32, 64],
    gpus: 0,
    median_minutes: 120.0,
    active_days_ago: (365, 0),
    rush_days: 0,
    funding: Funding::None,
};

pub const GROUPS: [Group; 11] = [
    Group {
        account: "optics",
        users: &["emil", "bo", "dana", "chidi", "farah", "goran", "ada"],
        job_names: &["fdtd_sweep", "band_structure", "cavity_q", "mesh_refine"],
        jobs_a_day: 12.0,
        rush_days: 24,
        funding: Funding::Grants(&[term(-12, 9, 91), term(-3, 9, 142)]),
        ..USUAL
    },
    Group {
        account: "lensing",
        users: &["hana", "bo", "jun", "ada"],
        job_names: &["shear_catalogue", "psf_fit", "mcmc_chain"],
        core_counts: &[8, 16, 48],
        funding: Funding::Parts(&[term(-12, 5, 84), term(-7, 12, 86)]),
        ..USUAL
    },
    Group {
        account: "phys410",
        users: &["quinn", "rosa", "sami", "tove", "uma", "viktor", "zoe", "yara", "dana"],
        job_names: &["ising", "nbody", "heat_equation", "homework"],
        jobs_a_day: 18.0,
        core_counts: &[1, 1, 4, 8],
        median_minutes: 9.0,
        active_days_ago: (56, 0),
        funding: Funding::Parts(&[term(-2, 5, 55)]),
        ..USUAL
    },
    Group {
        account: "climate",
        users: &["kofi", "lena", "mateo", "chidi", "ines"],
        job_names: &["wrf_member", "spin_up", "regrid"],
        jobs_a_day: 6.0,
        core_counts: &[64, 128, 256],
        median_minutes: 240.0,
        funding: Funding::Pair,
        ..USUAL
    },
    Group {
        account: "genomes",
        users: &["zoe", "priya", "sami", "noor"],
        job_names: &["align", "call_variants", "assemble", "polish"],
        jobs_a_day: 22.0,
        core_counts: &[1, 4, 8, 32],
        median_minutes: 45.0,
        funding: Funding::Recharge,
        ..USUAL
    },
    Group {
        account: "folding",
        users: &["viktor", "uma", "priya"],
        job_names: &["equilibrate", "production_md", "umbrella"],
        core_counts: &[8, 16],
        gpus: 2,
        median_minutes: 420.0,
        funding: Funding::Grants(&[term(-12, 24, 85)]),
        ..USUAL
    },
    Group {
        account: "turbulence",
        users: &["tove", "jun", "wen", "mateo"],
        job_names: &["les_wake", "precursor", "post"],
        jobs_a_day: 4.0,
        core_counts: &[128, 256, 512],
        funding: Funding::Grants(&[term(-12, 6, 78), term(-6, 12, 131)]),
        ..USUAL
    },
    Group {
        account: "corpora",
        users: &["yara", "rosa"],
        job_names: &["ocr_batch", "topic_model"],
        jobs_a_day: 3.0,
        core_counts: &[4, 16],
        active_days_ago: (200, 0),
        funding: Funding::Awards(&[term(-7, 12, 38)]),
        ..USUAL
    },
    Group {
        account: "catalysis",
        users: &["lena", "zoe", "kofi"],
        job_names: &["relax", "neb", "phonons"],
        active_days_ago: (300, 130),
        funding: Funding::Awards(&[term(-10, 7, 72)]),
        ..USUAL
    },
    // This group is in no centre file, so that the admin has an imported account to adopt.
    Group {
        account: "visitors",
        users: &["guest1", "guest2"],
        jobs_a_day: 2.0,
        active_days_ago: (40, 0),
        ..USUAL
    },
    Group {
        account: "ecology",
        users: &["jun", "lena", "chidi"],
        job_names: &["range_model", "bootstrap", "resample"],
        jobs_a_day: 5.0,
        funding: Funding::FreeTier,
        ..USUAL
    },
];
