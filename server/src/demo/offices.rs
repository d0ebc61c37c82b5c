//! What the demo's applicants, committee, officer and admin have done, through the same actions as the portal's.

use bursar_app::Portal;
use bursar_app::actions::{
    Action, alerts, billing, budgets, choices, committees, fund_codes, prices, pull_backs, requests,
    reviewing,
};
use bursar_app::ui::form::Form;
use bursar_bank::directory::people;
use bursar_bank::{Caller, Result, Who};
use bursar_domain::{FiscalQuarter, Month};
use jiff::ToSpan;
use jiff::civil::Date;

const CHAIR: &str = "ines";
const COMMITTEE: (&str, &str) = ("name", "allocations");
const PHYSICS_YEAR_START: i8 = 7;

struct SampleRequest {
    applicant: &'static str,
    /// This pairs the field that names the request's project with its value.
    project: (&'static str, &'static str),
    kind: &'static str,
    amount: &'static str,
    other_amounts: &'static str,
    title: &'static str,
    justification: &'static str,
}

const fn sample(
    applicant: &'static str,
    project: &'static str,
    kind: &'static str,
    amount: &'static str,
    title: &'static str,
    justification: &'static str,
) -> SampleRequest {
    SampleRequest {
        applicant,
        project: ("project", project),
        kind,
        amount,
        other_amounts: "",
        title,
        justification,
    }
}

const LAST_ROUND: [SampleRequest; 2] = [
    sample(
        "rosa",
        "corpora",
        "supplement",
        "8k",
        "A second pass of character recognition",
        "A newer model reads Fraktur far better.",
    ),
    sample(
        "kofi",
        "catalysis",
        "new",
        "400k",
        "Screening all ternary oxides",
        "We would relax every candidate structure.",
    ),
];

const THIS_ROUND: [SampleRequest; 5] = [
    sample(
        "ada",
        "optics",
        "supplement",
        "250k",
        "Finer meshes for the cavity study",
        "A referee asks for convergence at half the cell size: 160 runs of 64 cores for a day.",
    ),
    sample(
        "mateo",
        "turbulence",
        "renewal",
        "450k",
        "Wakes of floating wind farms",
        "Platform motion needs 36 large-eddy runs of 512 cores for a day.",
    ),
    SampleRequest {
        project: ("new_project", "glaciers"),
        other_amounts: "6000 GPUh",
        ..sample(
            "lena",
            "",
            "new",
            "300k",
            "Glacier retreat in three valleys",
            "An ensemble of 50 members for each valley, at 2,000 core-hours a member, and an emulator trained on them.",
        )
    },
    SampleRequest {
        project: ("new_project", "birdsong"),
        ..sample(
            "zoe",
            "",
            "new",
            "9k",
            "Classifying birdsong",
            "A trial on one season's recordings, before a full request.",
        )
    },
    sample(
        "priya",
        "folding",
        "extension",
        "",
        "More time for the membrane study",
        "A co-author's leave has put the last runs off.",
    ),
];

const DRAFT: SampleRequest = SampleRequest {
    project: ("new_project", "tides"),
    ..sample("nia", "", "new", "", "Tidal mixing in a fjord", "")
};
const TO_PHYSICS: SampleRequest = sample(
    "ada",
    "phys410",
    "supplement",
    "2k",
    "Final projects of the class",
    "Each student runs a parameter sweep in the last week.",
);

pub(super) struct Simulator<'a> {
    portal: &'a Portal,
    centre: &'a str,
    today: Date,
}

pub async fn work(portal: &Portal, centre: &str) -> Result<()> {
    let today = portal.bank().read(&Caller::new(centre, Who::Bursar)).await?.today();
    let simulator = Simulator { portal, centre, today };
    simulator.last_round().await?;
    simulator.this_round().await?;
    let view = [
        ("view", "Who waits longest"),
        ("query", "measure=wait&by=user&project=optics"),
        ("mailed", "monthly"),
    ];
    simulator.act("ada", &choices::SAVE_VIEW, &view).await?;
    simulator.storage_request().await?;
    simulator.plans().await?;
    simulator.physics().await?;
    simulator.approvals().await
}

/// A PI asks for an exemption from the pull-back of which the first tick has warned her.
pub async fn answer_warning(portal: &Portal, centre: &str) -> Result<()> {
    let reason = "The library delivers the scans next month, and we will use the time then.";
    let fields = [("name", "corpora"), ("pull_back", "1"), ("reason", reason)];
    Simulator::new(portal, centre).await?.act("rosa", &pull_backs::ASK, &fields).await.map(drop)
}

impl<'a> Simulator<'a> {
    pub(super) async fn new(portal: &'a Portal, centre: &'a str) -> Result<Self> {
        Ok(Self {
            portal,
            centre,
            today: portal.bank().read(&Caller::new(centre, Who::Bursar)).await?.today(),
        })
    }

    fn day(&self, days_ahead: i64) -> String {
        self.today.saturating_add(days_ahead.days()).to_string()
    }

    /// Returns the number of what the action has made.
    pub(super) async fn act(
        &self,
        username: &str,
        action: &Action,
        fields: &[(&str, &str)],
    ) -> Result<String> {
        let bank = self.portal.bank();
        let person =
            people::find(&bank.read(&Caller::new(self.centre, Who::Bursar)).await?, username).await?;
        let mut write = bank.write(&Caller::new(self.centre, Who::Person(person.id))).await?;
        let form = Form::of(fields.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
        let outcome = action.execute(self.portal, &mut write, &form).await?;
        write.commit().await.map(|()| outcome.id.unwrap_or_default())
    }

    async fn draft(&self, to: &str, sample: &SampleRequest, department: &str) -> Result<String> {
        let through = self.day(if sample.kind == "extension" {
            550
        } else if to == COMMITTEE.1 {
            300
        } else {
            60
        });
        let results = if sample.kind == "renewal" {
            "Two papers, and a wake model that an operator now uses."
        } else {
            ""
        };
        let fields = [
            sample.project,
            ("to", to),
            ("kind", sample.kind),
            ("title", sample.title),
            ("purpose", if sample.project.1 == "birdsong" { "feasibility test" } else { "research" }),
            ("amount", sample.amount),
            ("other_amounts", sample.other_amounts),
            ("through", &through),
            ("justification", sample.justification),
            ("results", results),
            ("department", department),
        ];
        self.act(sample.applicant, &requests::BEGIN, &fields).await
    }

    async fn submit(&self, to: &str, sample: &SampleRequest) -> Result<String> {
        let number = self.draft(to, sample, "").await?;
        self.act(sample.applicant, &requests::SUBMIT, &[("request", &number)]).await.map(|_| number)
    }

    async fn round(&self, name: &str, opens: i64, deadline: i64) -> Result<()> {
        let [opens, reviews_due, deadline] = [opens, deadline + 14, deadline].map(|days| self.day(days));
        let fields = [
            COMMITTEE,
            ("round", name),
            ("pool", "committee-pool"),
            ("other_pools", "committee-gpus"),
            ("opens", &opens),
            ("deadline", &deadline),
            ("reviews_due", &reviews_due),
        ];
        self.act(CHAIR, &committees::ROUND, &fields).await.map(drop)
    }

    /// Plays the last round, which is open while its requests are made and is then moved into the past.
    async fn last_round(&self) -> Result<()> {
        self.round("first", -120, 0).await?;
        let (from, through) = (self.day(-60), self.day(45));
        let verdicts: [&[(&str, &str)]; 2] = [
            &[("outcome", "award"), ("from", &from), ("through", &through)],
            &[("outcome", "decline"), ("note", "Please show that the pilot scales first.")],
        ];
        for (sample, verdict) in LAST_ROUND.iter().zip(verdicts) {
            let number = self.submit(COMMITTEE.1, sample).await?;
            self.act(CHAIR, &reviewing::DECIDE, &[verdict, &[("request", &number)]].concat()).await?;
        }
        self.act(CHAIR, &reviewing::PUBLISH_ROUND, &[COMMITTEE, ("round", "first")]).await?;
        self.round("first", -120, -90).await
    }

    async fn this_round(&self) -> Result<()> {
        self.round("second", -20, 10).await?;
        let mut numbers = Vec::new();
        for sample in &THIS_ROUND {
            numbers.push(self.submit(COMMITTEE.1, sample).await?);
        }
        self.act(CHAIR, &reviewing::ASSIGN_ALL, &[COMMITTEE, ("round", "second"), ("reviewers_each", "3")])
            .await?;
        let reviews = [
            (
                0,
                "hana",
                "4,5,3",
                "200k",
                "The estimate is sound, but one member spent most of the last award.",
            ),
            (0, "noor", "4,4,4", "250k", ""),
            (1, "goran", "5,4,5", "450k", "They used all of the last award, and published."),
            (1, "noor", "4,4,5", "350k", "Half of the cases would answer the question."),
            (2, "goran", "3,2,3", "100k", "No timings are given."),
        ];
        for (index, reviewer, scores, recommended, remarks) in reviews {
            let fields = [
                ("request", numbers[index].as_str()),
                ("scores", scores),
                ("recommended", recommended),
                ("remarks", remarks),
            ];
            self.act(reviewer, &reviewing::REVIEW, &fields).await?;
        }
        self.act(
            CHAIR,
            &reviewing::DECIDE,
            &[("request", &numbers[1]), ("outcome", "award"), ("amount", "400k")],
        )
        .await?;
        self.draft(COMMITTEE.1, &DRAFT, "").await.map(drop)
    }

    /// The PI whose quota is full asks the committee for more.
    async fn storage_request(&self) -> Result<()> {
        let fields = [
            ("project", "genomes"),
            ("to", COMMITTEE.1),
            ("kind", "storage"),
            ("title", "Space for forty more assemblies"),
            ("space", "10 TB"),
            ("through", &self.day(300)),
            ("justification", "Each assembly keeps about 250 GB of reads and graphs until the paper is out."),
        ];
        let number = self.act("noor", &requests::BEGIN, &fields).await?;
        self.act("noor", &requests::SUBMIT, &[("request", &number)]).await.map(drop)
    }

    async fn plans(&self) -> Result<()> {
        for (pi, project, amounts) in [
            ("mateo", "turbulence", ["", "40k", "60k", "25k"]),
            ("priya", "folding", ["", "12k", "12k", "30k"]),
        ] {
            let months: Vec<String> = (0..)
                .zip(amounts)
                .map(|(ahead, amount)| format!("{} {amount}", Month::of(self.today).plus(ahead)))
                .collect();
            self.act(pi, &alerts::PLAN, &[("name", project), ("months", &months.join("\n"))]).await?;
        }
        self.act("wen", &alerts::MARGIN, &[("name", "physics"), ("pace_margin", "8")]).await?;
        self.act("ada", &choices::PREFERENCES, &[("monthly_summary", "true")]).await.map(drop)
    }

    /// Leaves a PI's fund code and a new project for the officer of physics to decide.
    async fn approvals(&self) -> Result<()> {
        let today = self.day(0);
        self.act(
            "ada",
            &fund_codes::ENTER,
            &[("name", "lensing"), ("fund_codes", "NSF-5120"), ("from", &today)],
        )
        .await?;
        let sample = sample("goran", "", "new", "3k", "Noise in qubit arrays", "A trial of a new solver.");
        let number = self
            .draft(COMMITTEE.1, &SampleRequest { project: ("new_project", "qubits"), ..sample }, "physics")
            .await?;
        let request = ("request", number.as_str());
        self.act("goran", &requests::SUBMIT, &[request]).await?;
        self.act(CHAIR, &reviewing::DECIDE, &[request, ("outcome", "award")]).await?;
        self.act(CHAIR, &reviewing::PUBLISH, &[request]).await.map(drop)
    }

    async fn physics(&self) -> Result<()> {
        let month = Month::of(self.today);
        let [next, after] =
            [1, 2].map(|ahead| FiscalQuarter::containing(month, PHYSICS_YEAR_START).plus(ahead));
        let sheet = format!("account,{next},{after}\nlensing,3000,3000\nphys410,,1500\nbo,500,500");
        self.act(
            "wen",
            &budgets::GRID,
            &[("name", "physics"), ("budget", "physics-budget"), ("sheet", &sheet)],
        )
        .await?;
        self.submit("physics", &TO_PHYSICS).await?;
        self.act("olu", &prices::SETTINGS, &[("invoices_from", &month.plus(-3).to_string())]).await?;
        // Last month stays a draft, for the admin to issue.
        for month in [month.plus(-3), month.plus(-2)] {
            self.act("olu", &billing::ISSUE, &[("period", &month.to_string()), ("currency", "USD")]).await?;
        }
        self.act("olu", &billing::LOCK, &[("through", &month.plus(-3).last_day().to_string())])
            .await
            .map(drop)
    }
}
