//! Pull-back rules, exemptions from them, and confirming what is due.

use bursar_bank::reports::pull_backs::{PullBackRow, PullBackRuleRow};
use bursar_bank::tables::Row;
use bursar_bank::workflows::pull_backs::{self, PullBack, PulledRow};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::pull_back::{Rule, When};
use bursar_domain::{counted, signed};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings::pull_backs::{PULL_BACKS, RULES};
use crate::routes::{AskExemptionPath, OfficePage, below_centre};
use crate::ui::form::{Control, Field, Form};

pub(super) static ALL: &[&Action] = &[&RULE, &REMOVE_RULE, &ASK, &EXEMPT, &DECLINE, &CONFIRM];

const BY_WHO_DECIDES: Action = Action { requires: Requires::To(Permission::Decide), ..DEFAULTS };

const ON: Field = Field::new("on", "On this day", Control::Day);
const AT_PERCENT: Field =
    Field::new("at_percent", "Or after this % of each allocation's time", Control::Integer(1, 99));
const USED_UNDER: Field = Field::new("used_under", "If less than this % is used", Control::Integer(1, 100))
    .hint("Funds that are reserved for jobs count as used.")
    .required();
const AGAINST: Field = Field::new(
    "against",
    "Compared with",
    Control::OneOf(&[
        ("allocation", "The whole allocation"),
        ("time", "What even spending would have used by then"),
        ("plan", "What the PI's plan expected by then"),
    ]),
)
.hint("A project with no plan is compared with even spending.");
const LOSES: Field = Field::new("loses", "It loses this % of the rest", Control::Integer(1, 100)).required();

pub(crate) static RULE: Action = Action {
    label: "Save the rule",
    title: "A pull-back rule of {name}",
    about: "The rule is for each allocation that a project or person has from you. The PI is warned two weeks before, and can \
        ask for an exemption. If several rules for one day apply, the one that takes the most counts.",
    done: "The rule is saved. PIs are warned two weeks before its day, or at once if that is sooner.",
    endpoint: (Verb::Put, "/accounts/{name}/pull-back-rules"),
    page: "/projects/{name}/pull-back-rule",
    fields: &[ON, AT_PERCENT, USED_UNDER, AGAINST, LOSES],
    confirmation: Confirmation::Preview,
    subject: subject!(RULES, PullBackRuleRow { on, at_percent, used_under, against, loses }),
    keys: &["on", "at_percent", "used_under"],
    run: run!(rule),
    ..BY_WHO_DECIDES
};

fn key_of(form: &Form) -> Result<(When, i32)> {
    let when = When::either(form.given(&ON)?, form.given(&AT_PERCENT)?);
    let when =
        when.ok_or_else(|| Error::in_field(ON.name, "give either a day or a percentage of the time"))?;
    Ok((when, form.needed(&USED_UNDER)?))
}

async fn rule(context: ActionContext<'_>) -> Result<Outcome> {
    let (office, form) = (context.account().await?, context.form);
    let ((when, used_under), mut rules) =
        (key_of(form)?, pull_backs::rules_of(context.write, &office).await?);
    let rule = Rule {
        when,
        used_under,
        against: form.given(&AGAINST)?.unwrap_or_default(),
        loses: form.needed(&LOSES)?,
    };
    let taken = "there is a rule for this day and this percentage already. Choose Change beside it";
    let former =
        context.edited_key(key_of, &Vec::from_iter(rules.iter().map(Rule::key)), &USED_UNDER, taken)?;
    if matches!(when, When::On(day) if day <= context.write.today())
        && rules.iter().all(|own| own.when != when)
    {
        return Err(Error::in_field(ON.name, "choose a day after today"));
    }
    rules.retain(|own| own.key() != rule.key() && Some(own.key()) != former);
    rules.push(rule);
    pull_backs::set_rules(context.write, &office, rules).await?;
    let warning = match pull_backs::count_to_warn(context.write, &office).await? {
        0 => None,
        count => Some(format!(
            "Once this is saved, the PIs of {} are warned by email at once.",
            counted(signed(count), "allocation")
        )),
    };
    Ok(Outcome { warning, ..Outcome::default() })
}

pub(crate) static REMOVE_RULE: Action = Action {
    label: "Remove the rule",
    title: "Remove a pull-back rule of {name}",
    about: "PIs who have been warned under it are told that they keep their funds. What was pulled back stays so.",
    done: "The rule is removed.",
    endpoint: (Verb::Delete, "/accounts/{name}/pull-back-rules"),
    page: "/projects/{name}/remove-pull-back-rule",
    fields: &[ON, AT_PERCENT, USED_UNDER.hint("")],
    subject: subject!(RULES, PullBackRuleRow { on, at_percent, used_under }),
    keys: &["on", "at_percent", "used_under"],
    run: run!(remove_rule),
    ..BY_WHO_DECIDES
};

async fn remove_rule(context: ActionContext<'_>) -> Result<()> {
    let (office, key) = (context.account().await?, key_of(context.form)?);
    let mut rules = pull_backs::rules_of(context.write, &office).await?;
    rules.retain(|own| own.key() != key);
    pull_backs::set_rules(context.write, &office, rules).await
}

impl ActionContext<'_> {
    async fn pull_back(&self) -> Result<PullBack> {
        pull_backs::find(self.write, self.form.text("pull_back")).await
    }
}

const REASON: Field = Field::new("reason", "Why the project needs to keep its funds", Control::Prose)
    .hint("Say what has delayed the work, and when you expect to use the time.")
    .required();

pub static ASK: Action = Action {
    label: "Ask for an exemption",
    title: "Ask that {name} keeps its funds",
    about: "Nothing is taken until you have had an answer. You can ask once.",
    done: "You have asked for an exemption. You will get the answer by email.",
    endpoint: (Verb::Post, "/accounts/{name}/pull-backs/{pull_back}/exemption-request"),
    page: below_centre(AskExemptionPath::PATH),
    fields: &[REASON],
    requires: Requires::To(Permission::Manage),
    subject: subject!(PULL_BACKS, PullBackRow { pull_back }),
    run: run!(ask),
    ..DEFAULTS
};

async fn ask(context: ActionContext<'_>) -> Result<()> {
    pull_backs::ask_exemption(context.write, &context.pull_back().await?, context.form.text(REASON.name))
        .await
}

const NOTE: Field = Field::new("note", "Note to the PI", Control::Prose).hint("Optional.");
const ANSWERING: Action = Action {
    fields: &[NOTE],
    confirmation: Confirmation::Preview,
    subject: subject!(PULL_BACKS, PullBackRow { pull_back }),
    ..BY_WHO_DECIDES
};

pub(crate) static EXEMPT: Action = Action {
    label: "Grant the exemption",
    title: "Exempt an allocation from a pull-back",
    about: "The allocation keeps its funds this time. Rules for later days still apply to it.",
    done: "The allocation is exempt, and its PI gets an email.",
    endpoint: (Verb::Post, "/accounts/{name}/pull-backs/{pull_back}/exemption"),
    page: "/projects/{name}/pull-backs/{pull_back}/exempt",
    run: run!(exempt),
    ..ANSWERING
};

async fn exempt(context: ActionContext<'_>) -> Result<()> {
    pull_backs::decide_exemption(
        context.write,
        &context.pull_back().await?,
        true,
        context.form.filled(NOTE.name),
    )
    .await
}

pub(crate) static DECLINE: Action = Action {
    label: "Decline the exemption",
    title: "Decline an exemption from a pull-back",
    about: "The funds are still taken only when you confirm what is due.",
    done: "The exemption is declined, and the PI gets an email.",
    endpoint: (Verb::Post, "/accounts/{name}/pull-backs/{pull_back}/refusal"),
    page: "/projects/{name}/pull-backs/{pull_back}/decline",
    run: run!(decline),
    ..ANSWERING
};

async fn decline(context: ActionContext<'_>) -> Result<()> {
    pull_backs::decide_exemption(
        context.write,
        &context.pull_back().await?,
        false,
        context.form.filled(NOTE.name),
    )
    .await
}

pub(crate) static CONFIRM: Action = Action {
    label: "Pull back",
    title: "Pull back unused funds to {name}",
    about: "The funds return to the pool or budget that they came from, or to the centre if that has ended. Each PI gets an \
        email, and each statement shows the rule. To spare an allocation, go back and exempt it.",
    endpoint: (Verb::Post, "/accounts/{name}/pull-backs"),
    page: "/projects/{name}/pull-back",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    outcome_rows: Some(PulledRow::TYPE),
    run: run!(confirm),
    ..BY_WHO_DECIDES
};

async fn confirm(context: ActionContext<'_>) -> Result<Outcome> {
    let office = context.account().await?;
    let report = pull_backs::confirm(context.write, &office).await?;
    Ok(Outcome {
        notice: Some(format!(
            "You have pulled back funds from {}.",
            counted(signed(report.rows.len()), "allocation")
        )),
        table: Some(report.table()),
        ..Outcome::leading_to(OfficePage::PullBacks.of(&context.write.centre().slug, &office))
    })
}
