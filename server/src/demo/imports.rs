//! Two small imports: one with a bad row, and one with wrong figures that was undone.

use std::io::Cursor;
use std::sync::Arc;

use bursar_bank::upkeep::undo;
use bursar_bank::workflows::imports::{Load, Request, Watcher};
use bursar_bank::{Bank, Caller, Result, Who};

struct NoProgress;

impl Watcher for NoProgress {
    fn percent(&self) -> i64 {
        0
    }
}

pub async fn load(bank: &Bank, centre: &str) -> Result<()> {
    let caller = Caller::new(centre, Who::Bursar);
    let plan = Request { cluster: Some("aurora".into()), ..Request::default() }
        .check(&bank.read(&caller).await?)
        .await?;
    let start = bank.read(&caller).await?.now().plus_seconds(-3 * 86_400).unix();
    for (name, rows) in [
        ("a-mistake.csv", &["ws-1,emil,optics,64"][..]),
        ("workstation.csv", &["ws-1,emil,optics,4", "ws-2,emil,optics,four"]),
    ] {
        let rows: String = rows.iter().map(|row| format!("{row},{start},1800\n")).collect();
        let log =
            plan.open(Cursor::new(format!("job_id,user,account,cores,start,elapsed_seconds\n{rows}")))?;
        let load = Load::begin(bank, &caller, plan.clone(), name, false).await?;
        let number = load.id().0;
        load.run([Ok((name.to_owned(), log))].into_iter(), Arc::new(NoProgress)).await.1?;
        if number == 1 {
            let write = bank.write(&caller).await?;
            undo::undo(&write, "1").await?;
            write.commit().await?;
        }
    }
    Ok(())
}
