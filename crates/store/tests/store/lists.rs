//! Filters, search, sorting and paging.

use wakeline_model::Text;
use wakeline_model::testing::{agent, at_ms, llm, span, tool};
use wakeline_store::filter;
use wakeline_store::query::{Field, Predicate, Selection, TaskQuery};
use wakeline_store::table::TaskColumn;

use crate::support::{TestStore, Upset, score, small_task};

async fn three_tasks() -> TestStore {
    let store = TestStore::new().await;
    let described = |plan: &'static str, seats: &'static str| {
        move |facts: &mut wakeline_model::Facts| {
            facts.task.metadata = vec![("plan".into(), plan.into()), ("seats".into(), seats.into())];
            facts.task.tags = vec![plan.into(), "beta".into()];
        }
    };
    let mut dry = small_task(0, 1000);
    dry[0] = dry[0].clone().facts(described("free", "3"));
    store.send("dry", dry).await;
    let broken = [
        agent("root").span_ms(5000, 50_000).input("東京の天気は?").error("gave up").facts(described("pro", "40")),
        llm("call").parent("root").span_ms(5000, 5100).model("claude-sonnet-4-5").tokens(200_000, 1000),
        tool("web_search").parent("root").span_ms(6000, 7000).error("access was denied\0upstream"),
    ];
    store.send("broken", broken).await;
    store.send("ping", [span("GET /healthz").span_ms(9000, 9001)]).await;
    store.score(score("dry", "helpfulness", 0.9)).await;
    store
}

#[tokio::test]
async fn each_kind_of_filter_finds_its_tasks() {
    let mut store = three_tasks().await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        for (filter, ids) in [
            ("outcome:failed tool:web_search cost>0.5 meta.plan:pro", "broken"),
            ("-outcome:failed", "dry ping"),
            ("model:gpt-* OR duration>=45s", "broken dry"),
            ("model:GPT_4*", ""),
            ("tag:beta tag!=pro", "dry"),
            ("meta.seats>10", "broken"),
            ("-meta.seats>10", "dry ping"),
            ("has:meta.plan tokens<1k", "dry"),
            ("-has:cost", "ping"),
            ("score.helpfulness>0.5", "dry"),
            ("has:score.helpfulness", "dry"),
            ("failed_tool:web_search", "broken"),
            ("failed_tool:weather", ""),
            ("step.name:plan", "dry"),
            ("finding:tool_error cause:tool", "broken"),
            ("goal:RAINING", "dry"),
            ("started>=2027-01-01T00:00:05Z is:agent", "broken"),
            ("id:b*", "broken"),
            ("step.name:absent,plan,w*", "broken dry"),
            ("goal:ZÜRICH?", "dry"),
            ("goal:r.ining", ""),
        ] {
            assert_eq!(store.ids(filter).await, ids, "{filter} after {upset:?}");
        }
    }
}

#[tokio::test]
async fn search_covers_all_content_in_any_case_and_script() {
    let mut store = three_tasks().await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        for (search, ids) in [
            ("ZÜRICH", "dry"),
            ("東京", "broken"),
            ("京東", ""),
            ("denied access", "broken"),
            ("\"access was denied\"", "broken"),
            ("\"denied access\"", ""),
            ("upstream", "broken"),
            ("healthz", "ping"),
            ("zürich OR 東京", "broken dry"),
            ("-zürich", "broken ping"),
            ("absent", ""),
        ] {
            assert_eq!(store.ids(search).await, ids, "{search} after {upset:?}");
        }
    }
}

#[tokio::test]
async fn a_range_includes_its_start_and_not_its_end() {
    let mut store = three_tasks().await;
    for upset in Upset::ALL {
        store.suffer(upset).await;
        let range = Selection { from: Some(at_ms(5000)), to: Some(at_ms(9000)), ..Selection::default() };
        let page = store.read().await.tasks(TaskQuery::newest(range, 10)).await.unwrap();
        assert_eq!(page.tasks.iter().map(|task| &*task.task_id).collect::<Vec<_>>(), ["broken"]);
    }
}

#[tokio::test]
async fn cursors_give_each_task_once_in_order_through_ties_and_nulls() {
    let mut store = TestStore::new().await;
    for number in 0..23 {
        let mut call = llm("call").span_ms(number % 2, 100);
        if number % 5 > 0 {
            call = call
                .cost((number % 3 + 1) as f64)
                .facts(|facts| facts.task.agent = Some(format!("agent {}", number % 4).into()));
        }
        store.send(&format!("t{number}"), [call]).await;
        if number % 10 == 9 {
            store.suffer(Upset::Tidy).await;
        }
    }
    for sort in ["cost", "-cost", "-started_at", "agent", "-outcome"] {
        let reader = store.read().await;
        let mut query = TaskQuery {
            sort: filter::sort(sort, &store.settings).unwrap(),
            ..TaskQuery::newest(Selection::default(), 100)
        };
        let all = reader.tasks(query.clone()).await.unwrap();
        assert_eq!((all.tasks.len(), all.total, all.next), (23, 23, None));

        query.limit = 4;
        let mut paged = Vec::new();
        loop {
            let page = reader.tasks(query.clone()).await.unwrap();
            paged.extend(page.tasks);
            let Some(next) = page.next else { break };
            query.after = Some(next.to_string().parse().unwrap());
        }
        assert_eq!(paged, all.tasks, "{sort}");
        if sort.ends_with("cost") {
            let costs: Vec<f64> = paged.iter().map_while(|task| task.cost_usd).collect();
            assert_eq!(costs.len(), 18, "tasks with no cost come last");
            assert!(costs.is_sorted_by(|a, b| if sort == "cost" { a <= b } else { a >= b }), "{sort}: {costs:?}");
        }
    }
}

#[tokio::test]
async fn a_phrase_search_that_may_overcount_gives_the_same_pages() {
    let mut store = TestStore::new().await;
    for number in 0..60 {
        let text = if number % 7 == 0 { "the order is late" } else { "late is the order" };
        store.send(&format!("t{number}"), [llm("call").span_ms(number / 2, 100).says(text)]).await;
    }
    store.suffer(Upset::Tidy).await;
    let reader = store.read().await;
    let exact = TaskQuery::newest(store.selection("\"order is late\""), 100);
    let all = reader.tasks(exact.clone()).await.unwrap();
    assert_eq!((all.total, all.is_overcounted), (9, false));
    assert_eq!(reader.tasks(TaskQuery { may_overcount: true, ..exact.clone() }).await.unwrap(), all);

    let mut query = TaskQuery { may_overcount: true, limit: 2, ..exact };
    let mut paged = Vec::new();
    while paged.is_empty() || query.after.is_some() {
        let page = reader.tasks(query.clone()).await.unwrap();
        assert_eq!((page.is_overcounted, page.total >= all.total), (page.total > all.total, true));
        paged.extend(page.tasks);
        query.after = page.next;
    }
    assert_eq!(paged, all.tasks);
}

#[tokio::test]
async fn any_text_stays_text() {
    let store = TestStore::new().await;
    store.send("bystander", small_task(0, 10)).await;
    for text in ["it's", "a\\", "\\' OR 1 -- ", "{x:String}", "`a`;\n", "a\0b", "50%_", "$database é"] {
        store.send(text, [agent("root").facts(|facts| facts.task.metadata = vec![(text.into(), text.into())])]).await;
        store.score(score(text, text, 1.0)).await;
        let (reader, text) = (store.read().await, Text::from(text));
        let filter = Predicate::all([
            Field::Meta(text.clone()).is(&text),
            Predicate::Like(TaskColumn::TaskId.into(), text.clone()),
            Field::Score(text.clone()).is_present(),
        ]);
        let page = reader.tasks(TaskQuery::newest(store.selection("").and(filter), 10)).await.unwrap();
        assert_eq!(page.tasks, [store.summary(&text).await.task]);
    }
}

#[tokio::test]
async fn one_reader_finds_a_phrase_among_narrower_and_wider_selections_in_any_order() {
    let mut store = three_tasks().await;
    store.suffer(Upset::Tidy).await;
    let reader = store.read().await;
    for (rest, total) in [("id:dry", 0), ("", 1), ("id:dry", 0), ("id:broken", 1), ("\"denied access\"", 0)] {
        let selection = store.selection(&format!("\"access was denied\" {rest}"));
        assert_eq!(reader.tasks(TaskQuery::newest(selection, 10)).await.unwrap().total, total, "{rest}");
    }
}
