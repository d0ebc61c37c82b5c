//! Descriptions, custom fields, publications, research grants and the list of awards.

use bursar_bank::upkeep::centre_file;
use serde_json::json;

use crate::site::{Site, job};

const NOW: &str = "2026-03-10T12:00";
const PASTE: &str = "POST projects/optics/references";
const PAPERS: &str = "projects/optics/publications";

const BIBTEX: &str = r#"% Exported by a reference manager
@string{prb = "Physical Review B"}
@Article{key,
  Title = {{DNA} in \emph{E. coli} <script>alert(1)</script> \& more},
  author = {M{\"u}ller, Anna and Jean de la Fontaine and others},
  journal = prb, month = Sept, year = 2025,
  abstract = {100% of \weird{things} at me@example.edu},
  doi = {10.1000/AB\_C},
}
@inproceedings{key, title = "A talk", booktitle = {Proceedings}, date = {2024-05-01}, crossref = {key}}
https://doi.org/10.1000/bare
"#;

#[tokio::test]
async fn pasted_references_are_read_once_and_stay_text() {
    let site = Site::new(NOW).await;
    let (mut ada, mut page) = (site.agent_of("ada").await, site.browser_of("ada").await);
    assert!(!page.get("/example/projects/optics").await.body.contains("Outcomes"));
    let preview = page.preview("/example/projects/optics/add-publications", &[("references", BIBTEX)]).await;
    preview.assert_reads(&["does not look up DOIs", "A talk"]);
    assert_eq!(ada.rows(PAPERS, "doi").await, [""; 0]);
    ada.must(PASTE, json!({"references": BIBTEX})).await;
    let listed = [
        "null null null null 10.1000/bare",
        "DNA in E. coli <script>alert(1)</script> & more Anna Müller, Jean de la Fontaine and others Physical Review B 2025 10.1000/ab_c",
        "A talk null Proceedings 2024 null",
    ];
    assert_eq!(ada.rows(PAPERS, "title authors journal year doi").await, listed);
    for again in [
        BIBTEX,
        &BIBTEX.replace('\n', "\r\n"),
        "doi:10.1000/AB_C.",
        "Müller (2025). DNA. https://dx.doi.org/10.1000%2Fab_c",
        "@misc{x, title={A TALK!}, year=2024}",
    ] {
        assert_eq!(ada.must(PASTE, json!({"references": again})).await, [""; 0], "{again}");
    }
    ada.must(PASTE, json!({"references": "@misc{x, title={Found}, year={2023}, doi={10.1000/BARE}}"})).await;
    assert_eq!(ada.rows(PAPERS, "year").await, ["2025", "2024", "2023"]);
    let tab = page.get("/example/projects/optics/outcomes").await;
    tab.assert_says(200, &["&lt;script&gt;alert(1)", "href=\"https://doi.org/10.1000/ab_c\""]);
    assert!(!tab.body.contains("<script>alert"));
    assert!(page.get("/example/projects/optics").await.body.contains("Outcomes"));

    assert!(
        ada.refusal("PUT projects/optics/publications/2", json!({"doi": "10.1000/bare"}))
            .await
            .contains("lists this publication already")
    );
    ada.must("PUT projects/optics/publications/2", json!({"title": "A long talk", "year": 2022})).await;
    ada.must("DELETE projects/optics/publications/1", json!({})).await;
    assert_eq!(ada.rows(PAPERS, "title").await, ["Found", "A long talk"]);
    assert!(
        site.agent_of("cy")
            .await
            .refusal("DELETE projects/secret/publications/2", json!({}))
            .await
            .starts_with("404")
    );
    assert!(
        site.agent_of("bo").await.refusal(PASTE, json!({"references": "10.1000/x"})).await.starts_with("404")
    );
}

#[tokio::test]
async fn references_are_read_as_reference_managers_and_publishers_write_them() {
    let site = Site::new(NOW).await;
    let mut ada = site.agent_of("ada").await;
    let text = r#"https://pubs.example.org/doi/full/10.1000/link?ref=x
@Comment{jabref-meta: databaseType:bibtex;}
10.1000/after
@article{a, title={The $1000 genome},
  author={Garc{\'\i}a, J.~F.}, journal={\mnras}, year=2025, abstract={Write to
@someone}}
@article{b, title={{\ensuremath{\Lambda}}CDM at 10$^{12}$ with <i>NumPy</i>}, journal={Heat &amp; Light}, year=2024, url={https://doi.org/10.1000/1\_48}}
@article{c, title={Editorial}, journal={One}, year=2023}
@article{d, title={Editorial}, journal={Two}, year=2022}
@article{e, title={Editorial}, journal={Three}, year=2022}"#;
    ada.must(PASTE, json!({"references": text})).await;
    let mut rows = ada.rows(PAPERS, "title authors journal doi").await;
    rows.sort();
    assert_eq!(
        rows,
        [
            "Editorial null One null",
            "Editorial null Three null",
            "Editorial null Two null",
            "The $1000 genome J. F. García Monthly Notices of the Royal Astronomical Society null",
            "null null null 10.1000/after",
            "null null null 10.1000/link",
            "ΛCDM at 10^12 with NumPy null Heat & Light 10.1000/1_48"
        ]
    );
    site.apply(
        "projects = [{ name = 'optics', publications = [{ doi = '10.1000/1_48', title = 'Corrected' }] }]",
    )
    .await;
    assert!(ada.rows(PAPERS, "title year").await.contains(&"Corrected 2024".into()));
}

#[tokio::test]
async fn a_grant_is_known_by_the_ways_in_which_its_number_is_written() {
    let site = Site::new(NOW).await;
    site.apply(
        "people = [{ username = 'cy', name = 'Cé García' }]\nprojects = [{ name = 'idle', pi = 'ada' }]",
    )
    .await;
    site.import(&[job(1, "ada", "optics", "2025-02-01", 1), job(2, "cy", "secret", "2025-02-01", 1)]).await;
    let (mut root, heading) = (
        site.agent_of("root").await,
        "PI,Title,Project Title,Sponsor,Number,Start,End,Amount (direct),Amount (total)",
    );
    let list = |lines: &[(&str, &str, &str, &str, i32)]| {
        let line = |(pi, title, funder, number, amount): &(&str, &str, &str, &str, i32)| {
            format!(
                "\n{pi},Professor,{title},{funder},{number},2025-01-{:02},2025-12-31,1,{amount}",
                title.len()
            )
        };
        format!("{heading}{}", String::from_iter(lines.iter().map(line)))
    };
    let first = list(&[
        ("ada", "Flows", "DOE", "", 900),
        ("ada", "Grids", "NSF", "2138259", 20),
        ("ada", "Cells", "NIH", "5R01GM123456-02", 30),
        ("ada", "Brains", "A trust", "2024-001", 40),
        ("ada", "Start-up", "Campus", "", 50),
        ("Ce Garcia and Ada Sample", "Start-up", "Campus", "", 60),
        ("", "Whose", "NSF", "", 70),
    ]);
    site.browser_of("root")
        .await
        .preview("/example/admin/outcomes/awards", &[("awards", &first)])
        .await
        .assert_reads(&["it names no PI"]);
    root.must("POST award-lists", json!({"awards": first})).await;
    site.apply("projects = [{ name = 'idle', closed = true }]").await;
    let second = list(&[
        ("ada", "Flows", "DOE", "DE-SC0012345", 10),
        ("ada", "Grids", "NSF", "OAC-2138259", 21),
        ("ada", "Cells", "NIH", "5R01GM123456-03", 31),
        ("ada", "Other thing", "Another", "2024001", 41),
    ]);
    root.must("POST award-lists", json!({"awards": second})).await;
    assert_eq!(
        root.rows("annual-report/research-funding", "title amount").await,
        [
            "Start-up 60.0",
            "Start-up 50.0",
            "Other thing 41.0",
            "Brains 40.0",
            "Cells 31.0",
            "Grids 21.0",
            "Flows 10.0"
        ]
    );
}

#[tokio::test]
async fn broken_references_name_their_line_and_change_nothing() {
    let site = Site::new(NOW).await;
    let mut ada = site.agent_of("ada").await;
    let good = "@article{a,\n title = {One},\n}\n";
    for (text, cause) in [
        (
            format!("{good}@article{{b,\n title = {{Two,\n year = 2020\n}}\n{good}"),
            "line 4: the BibTeX entry that begins here never ends",
        ),
        (format!("{good}@article{{b,\n title = {{Two}}\n year = 2020\n}}"), "line 6: the BibTeX is broken"),
        (
            format!("{good}article{{b,\n title = {{Two}}\n}}"),
            "line 5: \"title = {Two}\" is outside any BibTeX entry",
        ),
        (
            format!("{good}\n@article{{b, year = 2020}}"),
            "line 5: the entry \"b\" has neither a title nor a DOI",
        ),
        (format!("{good}@article{{b, title = {{T}}, doi = {{none}}}}"), "line 4: \"none\" is not a DOI"),
        ("10.1000/a\n\n10.100/b".into(), "line 3: \"10.100/b\" is neither a DOI"),
        ("10.1000/../../admin".into(), "line 1"),
        (
            format!("@misc{{a, title = {{{}x{}}}}}", "\\a{".repeat(9_000), "}".repeat(9_000)),
            "line 1: the entry's title is too long",
        ),
        ((0..1_001).map(|number| format!("10.1000/{number}\n")).collect(), "over the limit of 1,000"),
    ] {
        let refusal = ada.refusal(PASTE, json!({"references": text})).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(ada.rows(PAPERS, "doi").await, [""; 0]);
    // Neither of these may exhaust the stack.
    ada.must(PASTE, json!({"references": "@string{a = a}\n@misc{k, title = a, crossref = {k}}"})).await;
    let accents = format!("@misc{{k, title = {{{}e}}}}", "\\'".repeat(50_000));
    assert!(ada.refusal(PASTE, json!({"references": accents})).await.contains("line 1"));
}

#[tokio::test]
async fn custom_fields_are_checked_and_private_ones_are_the_admins_alone() {
    let site = Site::new(NOW).await;
    let (mut root, mut ada) = (site.agent_of("root").await, site.agent_of("ada").await);
    root.must(
        "POST custom-fields",
        json!({"label": "Data", "kind": "choice", "choices": ["Open", "Closed, mostly"], "required": true}),
    )
    .await;
    root.must("POST custom-fields", json!({"label": "Staff", "kind": "number"})).await;
    root.must("POST custom-fields", json!({"label": "Checked", "kind": "date", "private": true})).await;
    let about = "PATCH projects/optics/about";
    root.must(about, json!({"custom": ["checked = 2026-01-31"]})).await;
    for (custom, cause) in [
        ("Data = Secret", "not one of Open"),
        ("Data =", "cannot be left empty"),
        ("Staff = 1,5", "not a number"),
        ("Checked = 2026-01-01", "no custom field"),
    ] {
        assert!(
            ada.refusal(about, json!({"description": "Lost", "custom": custom})).await.contains(cause),
            "{custom}"
        );
    }
    assert!(
        ada.refusal(about, json!({"field_of_science": "Alchemy"})).await.contains("choose one from its list")
    );

    let mut page = site.browser_of("ada").await;
    let form = page.get("/example/projects/optics/describe").await;
    assert!(!form.body.contains("Checked"));
    let typed = [
        ("description", "Light.\r\nMore light."),
        ("field_of_science", "physics"),
        ("custom-0-name", "Data"),
        ("custom-0-value", "Closed, mostly"),
        ("custom-1-name", "Staff"),
        ("custom-1-value", "1,200"),
    ];
    page.confirm("/example/projects/optics/describe", &typed).await;
    let opened = page.get("/example/projects/optics/describe").await.form();
    let unchanged = page
        .confirm(
            "/example/projects/optics/describe",
            &Vec::from_iter(opened.iter().map(|(name, value)| (name.as_str(), value.as_str()))),
        )
        .await;
    unchanged.assert_reads(&["Nothing was changed"]);
    assert_eq!(
        ada.rows("projects/optics/custom-fields", "label value").await,
        ["Data Closed, mostly", "Staff 1200"]
    );
    assert_eq!(
        root.rows("project-details", "project field_of_science custom:Checked").await,
        ["optics Physics 2026-01-31", "secret null null"]
    );

    assert!(
        root.refusal("PUT custom-fields/1", json!({"label": "Data", "choices": ["Open"]}))
            .await
            .contains("optics has a value that would no longer fit")
    );
    assert!(root.refusal("PUT custom-fields/2", json!({"label": "data"})).await.contains("already"));
    root.must("PUT custom-fields/2", json!({"label": "People", "kind": "text"})).await;
    assert_eq!(
        root.must("DELETE custom-fields/1", json!({})).await,
        ["changed custom field Data: removed, with its value in 1 project"]
    );
    assert_eq!(ada.rows("projects/optics/custom-fields", "label value").await, ["People 1200"]);
}

#[tokio::test]
async fn anonymising_leaves_no_name_in_choices_or_on_a_personal_account() {
    let site = Site::new(NOW).await;
    site.apply("people = [{ username = 'quill', name = 'Quill Sample' }]
    custom_fields = [{ name = 'Consultant', choices = ['Quill Sample', 'Nobody'] }]
    projects = [{ name = 'optics', custom = { Consultant = 'Quill Sample' } },
        { name = 'own', personal = true, pi = 'quill', publications = [{ title = 'Mine', authors = 'Quill Sample' }] }]").await;
    let mut root = site.agent_of("root").await;
    let awards = "PI,Title,Start,End,Amount\nQuill Sample,Mine,2026-01-01,2026-12-31,5";
    assert_eq!(root.must("POST award-lists", json!({"awards": awards})).await, [""; 0]);
    root.must("DELETE people/quill", json!({})).await;
    root.must("POST people/quill/anonymise", json!({})).await;
    let export = centre_file::export(&site.read().await).await.unwrap();
    assert!(!export.contains("Quill"), "{export}");
    Site::empty(NOW).await.apply_file(export).await.unwrap();
}

#[tokio::test]
async fn an_export_carries_outcomes_to_a_new_installation() {
    let site = Site::new(NOW).await;
    let file = "outcomes = { fields_of_science = ['Optics', 'Botany'], first_review_due = 2026-06-30, review_blocks_requests = true }
        custom_fields = [{ name = 'Room', type = 'number', private = true }, { name = 'Since', type = 'date' }]
        [[projects]]
        name = 'optics'
        description = \"Two\\nlines\"
        field_of_science = 'Optics'
        reviewed_on = 2026-01-05
        custom = { Room = '007', Since = 2020-02-29 }
        publications = [{ doi = '10.1000/a' }, { title = 'T', authors = 'A', journal = 'J', year = 2020 }]
        research_grants = [{ title = 'G', number = 'X-1', amount = 1234567.89, currency = 'eur', direct_costs = '1k', credit_percent = 12.5, from = 2025-01-01, through = 2027-12-31 }]";
    site.apply(file).await;
    assert_eq!(site.apply(file).await, [""; 0]);
    site.agent_of("ada")
        .await
        .must("PATCH projects/optics/about", json!({"field_of_science": "Botany"}))
        .await;
    let export = centre_file::export(&site.read().await).await.unwrap();
    for text in ["1234567.89", "EUR", "007", "2020-02-29", "former_fields_of_science", "10.1000/a", "12.5"] {
        assert!(export.contains(text), "no {text} in {export}");
    }
    assert_eq!(site.apply_file(&export).await.unwrap(), [""; 0]);
    let copy = Site::empty(NOW).await;
    copy.apply_file(&export).await.unwrap();
    assert_eq!(centre_file::export(&copy.read().await).await.unwrap(), export);
    assert!(
        site.refusal("[[projects]]\nname = 'optics'\ncustom = { Room = 'north' }")
            .await
            .starts_with("line 3")
    );
}

#[tokio::test]
async fn an_award_list_is_matched_to_pis_and_a_later_one_corrects_it() {
    let site = Site::new(NOW).await;
    site.apply(
        "people = [{ username = 'cy', name = 'Cy Q. Sample' }, { username = 'li1', name = 'Li Sample' }, { username = 'li2', name = 'Li Sample' }]
        projects = [{ name = 'lasers', pi = 'ada' }, { name = 'class', pi = 'ada', class = true }, { name = 'one', pi = 'li1' }, { name = 'two', pi = 'li2' }]",
    ).await;
    let list = "Awards in FY26\nPI Name,PI Email,Award Title,Sponsor,Award #,Start Date,End Date,Total Amount
        \"Sample, Dr. Ada\",,Light,NSF,PHY-2412345,7/1/2025,6/30/2028,\"$1,200,000.50\"
        C. Sample,CY@example.edu,=Secrets,DOE,,1/2/2026,1/2/2027,5000
        Li Sample,,Either,NIH,R01-1,1/1/2026,1/1/2027,1
        Ada Sample,other@example.edu,Namesake,NIH,R01-2,1/1/2026,1/1/2027,1
        Cy R. Sample,,Stranger,NIH,R01-3,never,never,much
        ,,Total,,,,,1205002.50"
        .replace("\n        ", "\n");
    let (mut root, mut page) = (site.agent_of("root").await, site.browser_of("root").await);
    let preview = page.preview("/example/admin/outcomes/awards", &[("awards", &list)]).await;
    preview.assert_reads(&[
        "Of the list's 5 lines, 2 are matched",
        "1,200,000.50 USD, 1 July 2025 to 30 June 2028, goes to optics, lasers",
        "could be li1 or li2",
        "could be ada",
    ]);
    assert_eq!(root.rows("projects/optics/research-grants", "title").await, [""; 0]);
    assert_eq!(root.must("POST award-lists", json!({"awards": list})).await.len(), 3);
    assert_eq!(
        root.rows("projects/secret/research-grants", "title from amount currency").await,
        ["=Secrets 2026-01-02 5000.0 USD"]
    );
    assert_eq!(root.must("POST award-lists", json!({"awards": list})).await, [""; 0]);
    root.must("POST award-lists", json!({"awards": "PI;Title;Number;Start;End;Amount\nada;Light;phy 2412345;01.07.2025;30.06.2029;1.500.000,00"})).await;
    assert_eq!(
        root.rows("projects/lasers/research-grants", "funder through amount").await,
        ["NSF 2029-06-30 1500000.0"]
    );

    for (list, cause) in [
        ("PI,Title,Start,End\nada,T,2026-01-01,2026-02-01", "no column headed Amount"),
        (
            "PI,Title,Start,End,Amount\nada,T,1/2/2026,3/4/2027,5",
            "line 2: \"1/2/2026\" could have the day or the month first",
        ),
        (
            "PI,Title,Start,End,Amount\nada,T,2026-01-01,2026-02-01,5\nada,U,2026-01-01,2025-02-01,5",
            "line 3: the grant's last day is before",
        ),
        ("PI,Title,Start,End,Amount\nada,T,2026-01-01,2026-02-01,€5", "line 2"),
        (
            "PI,Title,Start,End,Amount\nada,T,2026-01-01,2026-02-01,5\nada,T,2026-01-01,2026-02-01,6",
            "line 3: line 2 has the same award",
        ),
    ] {
        let refusal = root.refusal("POST award-lists", json!({"awards": list})).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let twice = json!({"title": "Again", "number": "PHY2412345", "amount": 1, "from": "2025-01-01", "through": "2025-02-01"});
    assert!(
        root.refusal("POST projects/optics/research-grants", twice)
            .await
            .contains("lists this grant already")
    );
    assert_eq!(root.rows("projects/optics/research-grants", "title").await, ["Light"]);
}
