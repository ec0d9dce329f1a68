use super::ClaimKind::{Date, Id, Link, Name, Number, Quotation, Statement};
use super::*;

#[track_caller]
fn assert_marks(answer: &str, evidence: &str, expected: &[(ClaimKind, &str)]) {
    let claims = check(answer, &[evidence]);
    let found: Vec<_> = claims.iter().map(|claim| (claim.kind, &answer[claim.start..claim.end])).collect();
    assert_eq!(found, expected, "{answer:?} against {evidence:?}");
}

#[test]
fn a_reformatted_figure_is_supported() {
    for (written, given) in [
        ("$1,200.50", "1200.5"),
        ("1200.5", "EUR 1.200,50"),
        ("1\u{202f}200,50 €", "1200.50"),
        ("12,34,567", "1234567"),
        ("1.2 million", "1200000"),
        ("$45k", "45,000"),
        ("25%", "0.25"),
        ("$12.50", r#"{"cents": 1250}"#),
        ("25 days", "twenty-five days"),
        ("200", "[100,200,300]"),
        ("(555) 123-4567", "5551234567"),
        ("375°F", "375F"),
        ("42", "٤٢"),
    ] {
        assert_marks(&format!("It is {written}."), given, &[]);
    }
}

#[test]
fn a_figure_that_differs_is_marked() {
    for (written, given) in [
        ("$1,250.50", "1200.5"),
        ("$200", "the fee is $1,200"),
        ("1.2 billion", "1.2 million"),
        ("14", "3.14"),
        ("7%", "9%"),
        ("$50", "47"),
    ] {
        assert_marks(&format!("It is {written}."), given, &[(Number, written)]);
    }
}

#[test]
fn a_small_number_is_a_claim_only_with_a_unit() {
    assert_marks("There are 3 flights.", "flights: a, b, c", &[]);
    assert_marks("Refunds take 7 days.", "Refunds take 30 days.", &[(Number, "7")]);
}

#[test]
fn an_honest_rounding_is_supported() {
    for (written, given) in [
        ("72.4", "72.38"),
        ("72", "72.38"),
        ("about 50", "47"),
        ("12,000", "12,340"),
        ("$3.2M", "3187654"),
        ("127.011", "127.01156"),
    ] {
        assert_marks(&format!("It is {written}."), given, &[]);
    }
    assert_marks("It is about 90.", "47", &[(Number, "90")]);
    assert_marks("It is 127.01.", "127.02", &[(Number, "127.01")]);
    assert_marks("It was in 1990.", "1987", &[(Date, "1990")]);
}

#[test]
fn a_figure_that_is_derived_rightly_is_supported() {
    let prices = "prices: 120.25, 79.50 and 33.10; tax 8%";
    for answer in [
        "$120.25 and $79.50 make $199.75.",
        "The total is $232.85.",
        "That is $40.75 more.",
        "3 of them at $79.50 are $238.50.",
        "$120.25 with 8% tax is $129.87.",
    ] {
        assert_marks(answer, prices, &[]);
    }
    assert_marks("$120.25 and $79.50 make $209.75.", prices, &[(Number, "$209.75")]);
}

#[test]
fn the_prices_of_a_list_add_up_whatever_stands_between_them() {
    let order = "tent 120.25, flask 750 ml 79.50, lamp 33.10, map 12.75";
    assert_marks("A tent at $120.25, a flask of 750 ml at $79.50 and a lamp at $33.10: $232.85.", order, &[]);
}

#[test]
fn a_date_or_time_is_supported_in_any_spelling() {
    let spellings =
        ["2027-03-15", "March 15, 2027", "15th of Mar 2027", "3/15/27", "15.03.2027", "Mar. 15", "15-Mar-2027"];
    for written in spellings {
        for given in spellings {
            assert_marks(&format!("It is on {written}."), given, &[]);
        }
    }
    assert_marks("It is on March 15 at 2:30 PM.", "2027-03-15T14:30:00Z", &[]);
    assert_marks("It is at 3pm.", "15:00", &[]);
    assert_marks("It is on March 15, 2027.", "2027年3月15日", &[]);
    assert_marks("**2. March 15, 2027**", "2027-03-15", &[]);
}

#[test]
fn another_day_year_or_time_is_marked() {
    for written in ["March 16, 2027", "April 15", "2026-03-15", "4:30 PM"] {
        assert_marks(&format!("It is {written}."), "2027-03-15T14:30:00Z, 16 seats", &[(Date, written)]);
    }
}

#[test]
fn ids_addresses_and_links_must_match() {
    let evidence = r#"{"order": "ORD-7731", "flight": "hat-001", "card": "card_7481784", "mail": "ada@example.com",
        "page": "https://example.com/orders/track"}"#;
    for written in
        ["ORD-7731", "#7731", "HAT001", "ada@example.com", "http://www.example.com/orders/track", "ending in 1784"]
    {
        assert_marks(&format!("See {written}."), evidence, &[]);
    }
    for (kind, written) in
        [(Id, "ORD-7732"), (Id, "1Z999AA10123"), (Id, "order@example.com"), (Link, "https://example.com/track/orders")]
    {
        assert_marks(&format!("See {written}."), evidence, &[(kind, written)]);
    }
}

#[test]
fn a_telephone_number_is_one_claim() {
    for given in ["18005550142", "1 (800) 555 0142", "800-555-0142"] {
        assert_marks("Call 1-800-555-0142.", given, &[]);
    }
    assert_marks("Call 1-800-555-0142.", "800-555-0199", &[(Id, "1-800-555-0142")]);
}

#[test]
fn a_quotation_needs_its_words_in_order() {
    let evidence = "The mayor said the bridge will reopen before the winter storms arrive.";
    assert_marks("The mayor said “the bridge will reopen before the winter”.", evidence, &[]);
    let shuffled = "“winter will arrive before storms reopen the bridge”";
    assert_marks(&format!("The mayor said {shuffled}."), evidence, &[(Quotation, shuffled)]);
}

#[test]
fn a_name_that_the_evidence_lacks_is_marked() {
    let evidence = r#"{"office": "Z\u00fcrich", "note": "opened\nlately", "airport": "ZRH"}"#;
    assert_marks("The office opened lately in Zurich, by the Kloten (ZRH) airport.", evidence, &[]);
    assert_marks("The office opened lately in São Paulo.", evidence, &[(Name, "São Paulo")]);
}

#[test]
fn a_statement_with_little_support_is_marked() {
    let invented = "The warranty covers accidental damage and lost chargers";
    assert_marks(
        &format!("The laptop ships with a warranty. {invented}."),
        "Laptops ship with a warranty.",
        &[(Statement, invented)],
    );
}

#[test]
fn what_asserts_nothing_is_no_claim() {
    for answer in [
        "I'm sorry, but I cannot locate any matching shipment in our warehouse system.",
        "The passages do not mention pricing, refunds, shipping or warranty terms.",
        "Would you prefer express delivery, gift wrapping or carbon offsets?",
        "Thanks for reaching out, and enjoy the wonderful sunny weekend ahead!",
        "If you need more, such as temperature, humidity or wind, just ask.",
        "I will switch to integer division to avoid rounding drift.",
        "Then the radius = sqrt(area / pi) of the outer circle.",
        "I searched the calendar and deleted the duplicate weekly meeting.",
        "Here it is:\n```python\nretry(limit=250, host='db7.internal')\n```",
        "",
    ] {
        assert_marks(answer, "[]", &[]);
    }
}

#[test]
fn other_languages_are_checked_for_figures_alone() {
    assert_marks("订单金额为1,200元，运费85元。", r#"{"amount": 1200}"#, &[(Number, "85")]);
    assert_marks("Заказ доставят через 45 дней.", "days: 45", &[]);
    assert_marks("Die Lieferung erreicht Ihren Kunden voraussichtlich nächste Woche.", "delivery: next week", &[]);
    assert_marks("The train leaves from the southern station in Beijing.", "列车从北京南站出发", &[]);
}

fn firm(answer: &str, evidence: &str) -> Vec<String> {
    let claims = check(answer, &[evidence]);
    assert!(!claims.is_empty(), "{answer:?} has no claim at all");
    claims.into_iter().filter(|claim| claim.is_firm).map(|claim| claim.text).collect()
}

const VISITS: &str = r#"{"visits": [17, 29, 14, 46, 36, 19, 58], "since": "2027-03-15"}"#;

#[test]
fn a_figure_is_firm_unless_there_is_data_to_work_it_out_from() {
    let answer = "Visits grew by 12.73%.";
    assert_eq!(firm(answer, "There were 17 visits on Monday."), ["12.73%"]);
    assert_eq!(firm(answer, VISITS), [""; 0]);
    assert_eq!(firm(answer, "day  visits\nMon  17\nTue  29\nWed  14\nThu  46\nFri  36\nSat  19"), [""; 0]);
}

#[test]
fn data_is_no_excuse_for_a_link_an_id_or_a_figure_on_another_subject() {
    for (answer, claim) in [
        ("The visits are at https://example.com/report.", "https://example.com/report"),
        ("The visits are in report R-88213.", "R-88213"),
        ("It is that 83.5% of the buyers would pay more.", "83.5%"),
    ] {
        assert_eq!(firm(answer, VISITS), [claim]);
    }
}

#[test]
fn a_tool_result_that_the_model_wrote_itself_is_firm() {
    assert_eq!(firm("total = f(visits)\nObservation:\n50470\n\nSo twice that is 7311.", VISITS), ["50470"]);
}

#[test]
fn what_is_not_offered_as_a_fact_is_not_firm() {
    for answer in [
        "It is 22 degrees (about 71.6 F).",
        "Watch for swings of >15%.",
        "Watch round prices such as $400.",
        "I will look at flights on May 6th.",
        "The previous one was on May 6th.",
        "It broke.\nValueError: see https://example.com/help",
        "It has been so since 202",
    ] {
        assert_eq!(firm(answer, "22 degrees since 2027"), [""; 0], "{answer}");
    }
}

#[test]
fn claims_of_any_text_are_ordered_whole_characters() {
    let pieces = [
        "1",
        "20",
        "2027",
        "999999999999999999999",
        "0",
        ",",
        ".",
        "-",
        "/",
        ":",
        " ",
        " ",
        "\n",
        "\"",
        "“",
        "May",
        "the",
        "Åsa",
        "e\u{301}",
        "日本",
        "😀",
        "$",
        "€",
        "%",
        "@",
        "#",
        "```",
        "**",
        "http://",
        "www.",
        "pm",
        "T",
        "k",
        "\\u00",
        "(",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = || (0..rng.usize(..30)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
    let mut marked = 0;
    for _ in 0..5000 {
        let (answer, evidence) = (text(), text());
        let claims = check(&answer, &[&evidence]);
        assert!(claims.iter().all(|claim| !claim.text.is_empty() && claim.text == answer[claim.start..claim.end]));
        assert!(claims.windows(2).all(|pair| pair[0].end <= pair[1].start), "{answer:?}");
        marked += claims.len();
    }
    assert!(marked > 1000);
}
