use bursar_domain::storage::{ByteDays, Bytes};

#[test]
fn a_size_is_read_only_with_a_unit_that_cannot_be_mistaken() {
    for (text, bytes) in [
        ("10 TB", 10_000_000_000_000),
        ("1.5tib", 1_649_267_441_664),
        ("1,500 GB", 1_500_000_000_000),
        ("7 bytes", 7),
    ] {
        let size: Bytes = text.parse().unwrap();
        assert_eq!((size.0, size.to_string().parse()), (bytes, Ok(size)));
    }
    for text in ["10", "10 T", "1,5 TB", "-1 TB", "2000 PB", "TB"] {
        assert!(text.parse::<Bytes>().is_err(), "{text}");
    }
}

#[test]
fn a_month_is_rounded_once_whatever_its_length() {
    for (month, days, cost) in [("2025-02", 28, "8.00"), ("2025-07", 31, "8.00"), ("2025-07", 10, "2.58")] {
        let sum = ByteDays::default().plus(&vec![Bytes::TB; days]);
        assert_eq!(sum.cost(month.parse().unwrap(), 8.into(), 2).unwrap().plain(), cost);
    }
}
