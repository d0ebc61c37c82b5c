use crate::site::{CENTRE, Site, grant, job};

#[tokio::test]
async fn applying_lists_its_changes_and_applying_again_makes_none() {
    let site = Site::empty("2025-04-11").await;
    let file = format!("{CENTRE}{}", grant("g", "OPTICS", 1000, "2025-04-01", "2025-06-30"));
    insta::assert_snapshot!(site.apply_file(&file).await.unwrap().join("\n"));
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    assert_eq!(site.apply_file(format!("\u{feff}{}", file.replace('\n', "\r\n"))).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn what_a_file_does_not_mention_is_left_alone() {
    let site = Site::new("2025-04-11").await;
    assert_eq!(
        site.apply("[[people]]\nusername = 'ada'\n[[projects]]\nname = 'optics'\nmembers = []").await,
        [""; 0]
    );
    assert_eq!(
        site.apply("[[projects]]\nname = 'optics'\npi = 'bo'\nmembers = ['newcomer']").await,
        [
            "changed project optics: the former PI stays a member, pi \"bo\", member \"newcomer\", 1 of them new to the centre"
        ]
    );
}

#[tokio::test]
async fn a_wrong_file_is_refused_whole_with_the_line_and_the_cause() {
    let site = Site::new("2025-04-11").await;
    site.apply(&grant("old", "secret", 5, "2025-01-01", "2025-01-31")).await;
    let good = grant("g", "optics", 1000, "2025-04-01", "2025-06-30");
    let other = |from: &str, to: &str| good.replace("'g'", "'h'").replace(from, to);
    for (tail, expected) in [
        ("[[people]]\nusername = 'x'\nemial = 'x'".into(), "line 11: unknown key `emial`"),
        ("[[people]]\nname = 'x'".into(), "line 9: missing key `username`"),
        (
            "[[people]]\nusername = 'x'\nemail = \"x@y.edu\\nBcc: z@y.edu\"".into(),
            "line 11: \"x@y.edu\\nBcc: z@y.edu\" contains a line break",
        ),
        (
            "[[people]]\nusername = 'x'\ndefault_account = 'nope'".into(),
            "line 11: there is no account \"nope\"",
        ),
        ("[[projects]]\nname = 'new'".into(), "line 9: pi: a PI is needed"),
        ("[[projects]]\nname = 'new'\npi = 'nobody'".into(), "line 11: pi: there is no person \"nobody\""),
        (
            "[[projects]]\nname = 'Unassigned'\npi = 'ada'".into(),
            "line 10: name: the name unassigned is kept",
        ),
        ("[[clusters]]\nname = 'c'\ncores = -1".into(), "line 11: -1 is not a whole number"),
        ("[[clusters".into(), "line 9: "),
        (
            "[[projects]]\nname = 'a'\npi = 'ada'\nmembers = ['typo']\n[[projects]]\nname = 'b'\npi = 'typo'"
                .into(),
            "line 15: pi: there is no person",
        ),
        (
            "[[projects]]\nname = 'optics'\npaid = { cores = 0, from = 2025-01-01 }".into(),
            "line 11: paid: give the contributed cores or gpus",
        ),
        (
            "[[projects]]\nname = 'optics'\ncaps = [{ member = 'cy', amount = 5 }]".into(),
            "line 11: member: \"cy\" is not a member",
        ),
        (
            "[[projects]]\nname = 'optics'\ncaps = [{ amount = 5 }, { amount = 9, per = 'month' }]".into(),
            "line 11: a member has one cap",
        ),
        ("[[departments]]\nname = 'optics'".into(), "line 10: name: the account optics belongs to another"),
        (
            "[[departments]]\nname = 'd'\nparent = 'd'".into(),
            "line 11: parent: the department d would be inside itself",
        ),
        ("[[rates]]\ncluster = 'main'\ncore_hour = -1".into(), "line 9: -1 is not a rate"),
        (
            "[[rates]]\ncluster = 'main'\nfactors = [{ hours = '25:00-06:00', times = 1 }]".into(),
            "line 11: \"25:00-06:00\" is not a range of times",
        ),
        (
            "[[rates]]\ncluster = 'main'\nfactors = [{ qeueu = 'a', times = 1 }]".into(),
            "line 11: unknown key `qeueu`",
        ),
        (good.clone(), "line 9: the allocation g is declared twice; it is on line 3 too"),
        (other("'h'", "'old'"), "line 10: key: the key old belongs to an allocation of another account"),
        (other("optics", "nope"), "line 11: there is no account \"nope\""),
        (other("1000", "-5"), "line 12: \"-5\" is negative"),
        (other("1000", "9000000000000000000"), "line 12: \"9000000000000000000\" is more than the limit"),
        (other("2025-04-01", "'01/04/2025'"), "line 13: \"01/04/2025\" is not a day"),
        (other("2025-06-30", "2025-03-31"), "line 14: through: the last day, 2025-03-31, is before"),
        (other("amount", "currency = 'XYZ'\namount"), "line 12: currency: there is no currency \"XYZ\""),
    ] {
        let message = site
            .apply_file(format!("[centre]\nslug = 'example'\n{good}{tail}"))
            .await
            .unwrap_err()
            .to_string();
        assert!(message.starts_with(expected), "wanted {expected:?}, got {message:?}");
        assert_eq!(site.available(None).await, ["secret 0.00"]);
    }
}

#[tokio::test]
async fn a_refused_file_creates_no_centre() {
    let site = Site::empty("2025-04-11").await;
    let refusal = async |file: String| site.apply_file(file).await.unwrap_err().to_string();
    assert!(refusal("[centre]\nslug = 'example'".into()).await.contains("name: this is needed"));
    assert!(refusal(CENTRE.replace("\"example\"", "\"api\"")).await.contains("kept for Bursar's own"));
    assert!(refusal(CENTRE.replace("[\"root\"]", "[\"nobody\"]")).await.contains("no person \"nobody\""));
    assert!(site.bank.centres().await.unwrap().is_empty());
}

#[tokio::test]
async fn the_zone_is_fixed_once_anything_is_dated_in_it() {
    let site = Site::new("2025-04-11").await;
    assert_eq!(
        site.apply_file("[centre]\nslug = 'example'\ntime_zone = 'utc'").await.unwrap(),
        ["changed centre example: time zone UTC"]
    );
    site.import(&[job(1, "ada", "optics", "2025-04-01", 1)]).await;
    let refusal = site.apply_file(CENTRE).await.unwrap_err().to_string();
    assert!(refusal.contains("time_zone: the time zone must stay UTC"), "{refusal}");
}

#[tokio::test]
async fn amounts_are_read_from_their_digits() {
    let site = Site::new("2025-04-11").await;
    for (amount, available) in
        [("99999999999.99999", "99999999999.99999"), ("'1.5k'", "1500.00"), ("30_000", "30000.00")]
    {
        site.apply(
            &grant("g", "optics", 7, "2025-04-01", "2025-06-30").replace("= 7", &format!("= {amount}")),
        )
        .await;
        assert_eq!(site.available(None).await, [format!("optics {available}")]);
    }
}
