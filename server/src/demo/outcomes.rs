//! What the demo's projects are about, their sample publications and grants, and an annual review that is due.

use bursar_bank::upkeep::centre_file;
use bursar_bank::{Bank, Caller, Result, Who};
use jiff::ToSpan;

struct Sample {
    project: &'static str,
    science: &'static str,
    description: &'static str,
    papers: &'static [&'static str],
    /// The grant's title, and its amount in thousands.
    grant: Option<(&'static str, i32)>,
}

const SHARED_PAPER: &str = "A shared solver for wave equations on many cores";

/// These departments have no budgets. They give the director's report its colleges.
const DEPARTMENTS: [(&str, &str); 4] = [
    ("climate", "geography"),
    ("genomes", "biology"),
    ("folding", "biochemistry"),
    ("turbulence", "mechanical"),
];

const SAMPLES: [Sample; 10] = [
    Sample {
        project: "optics",
        science: "Physics",
        description: "We design photonic crystals that guide light around sharp bends, and simulate thousands of candidate structures before one is made.",
        papers: &[
            "Low-loss bends in photonic crystal waveguides",
            "Inverse design of a compact mode converter",
            SHARED_PAPER,
        ],
        grant: Some(("Photonic crystals by inverse design", 840)),
    },
    Sample {
        project: "lensing",
        science: "Astronomy",
        description: "We map dark matter from the shapes of distant galaxies.",
        papers: &["Mass maps from a simulated wide survey"],
        grant: None,
    },
    Sample {
        project: "climate",
        science: "Climate and ocean science",
        description: "We run ensembles of a regional model to estimate how often floods and droughts will come.",
        papers: &[
            "Extreme rainfall in a 40-member regional ensemble",
            "What resolution do mountain storms need?",
        ],
        grant: Some(("Regional flood risk to 2100", 1_650)),
    },
    Sample {
        project: "genomes",
        science: "Biology",
        description: "We assemble the genomes of many varieties of one crop, and compare them.",
        papers: &["A pangenome of sixty barley varieties"],
        grant: Some(("Pangenomes for plant breeding", 2_200)),
    },
    Sample {
        project: "folding",
        science: "Chemistry",
        description: "We simulate how proteins in cell membranes open and close.",
        papers: &["Gating of an ion channel on the microsecond scale"],
        grant: Some(("Membrane proteins in motion", 1_275)),
    },
    Sample {
        project: "turbulence",
        science: "Mechanical and aerospace engineering",
        description: "We simulate the wakes of wind turbines, to place them better.",
        papers: &["Wake steering in a row of six turbines", SHARED_PAPER],
        grant: Some(("Wind farm layout", 560)),
    },
    Sample {
        project: "corpora",
        science: "Arts and humanities",
        description: "We read two centuries of newspapers by machine.",
        papers: &["How words travelled between provincial newspapers"],
        grant: None,
    },
    Sample {
        project: "ecology",
        science: "Biology",
        description: "We model where alpine plants can live as the climate warms.",
        papers: &[],
        grant: Some(("Alpine refuges", 310)),
    },
    Sample {
        project: "vision",
        science: "Machine learning",
        description: "We train networks that follow single cells through films from microscopes.",
        papers: &["Tracking dividing cells without labels"],
        grant: Some(("Learning to see cells", 930)),
    },
    Sample {
        project: "speech",
        science: "Machine learning",
        description: "We train speech models for languages that have few recordings.",
        papers: &[],
        grant: None,
    },
];

pub async fn load(bank: &Bank, centre: &str) -> Result<()> {
    let today = bank.read(&Caller::new(centre, Who::Bursar)).await?.today();
    let day = |ahead: i64| today.saturating_add(ahead.days());
    let mut file = format!(
        "centre = {{ slug = '{centre}' }}
        outcomes = {{ first_review_due = {}, review_blocks_requests = true }}
        custom_fields = [{{ name = 'Data sensitivity', choices = ['Public', 'Internal', 'Restricted'], required = true }}, {{ name = 'Export control checked on', type = 'date', private = true }}]
        departments = [{{ name = 'engineering' }}, {{ name = 'mechanical', parent = 'engineering' }}, {{ name = 'life-sciences' }},
            {{ name = 'biology', parent = 'life-sciences' }}, {{ name = 'biochemistry', parent = 'life-sciences' }}, {{ name = 'geography' }}]\n",
        day(30)
    );
    for (number, Sample { project, science, description, papers, grant }) in (1..).zip(SAMPLES) {
        file += &format!(
            "[[projects]]\nname = '{project}'\nfield_of_science = '{science}'\ndescription = '{description}'\n"
        );
        file += &format!(
            "custom = {{ 'Data sensitivity' = 'Internal', 'Export control checked on' = {} }}\n",
            day(-20 * number)
        );
        if let Some((_, department)) = DEPARTMENTS.iter().find(|(own, _)| *own == project) {
            file += &format!("department = '{department}'\n");
        }
        if !["optics", "speech"].contains(&project) {
            file += &format!("reviewed_on = {}\n", day(-number));
        }
        for (index, title) in papers.iter().enumerate() {
            let year = today.year() - if index == 1 && *title != SHARED_PAPER { 2 } else { 1 };
            file += &format!(
                "[[projects.publications]]\ntitle = '{title}'\nauthors = 'A. Sample, B. Sample'\njournal = 'Journal of Sample Results'\nyear = {year}\n"
            );
        }
        if let Some((title, thousands)) = grant {
            file += &format!(
                "[[projects.research_grants]]\ntitle = '{title}'\nfunder = 'Sample Research Foundation'\nnumber = 'SRF-10{number:02}'\namount = {}\nfrom = {}\nthrough = {}\n",
                thousands * 1_000,
                day(-500 - 30 * number),
                day(600 - 30 * number)
            );
        }
    }
    centre_file::apply(bank, file.as_bytes()).await?.commit().await
}
