use std::fs;

use arrow::array::{Array, Float64Array};
use arrow::datatypes::Float64Type;
use fastrand::Rng;
use tempfile::TempDir;
use wakeline_model::testing::{agent, key, llm, record_set, tool};
use wakeline_model::{Summary, Timestamp};

use super::file::{FileWriter, Name};
use super::piece::{PieceReader, PieceWriter};
use super::*;
use crate::batch::encode;
use crate::table::StepColumn;
use crate::{RuleBook, StoreError};

struct Sample {
    key: TaskKey,
    records: RecordSet,
    summary: Summary,
}

/// Steps of any shape of tree, with ids of every form, and times and counts both ordinary and extreme.
fn any_records(random: &mut Rng) -> RecordSet {
    let form = random.u8(..5);
    let mut any_id = || match form {
        0 | 1 => format!("{:016x}", random.u64(..)),
        2 => format!("{:032x}", random.u128(..)),
        3 => format!("{:08x}-0000-4000-8000-{:012x}", random.u32(..), random.u64(..1 << 48)),
        _ => format!("step {}", random.u8(..)),
    };
    let ids = (0..9).map(|_| any_id()).collect_vec();
    let text = |random: &mut Rng| format!("Refund 東京 order {} at once. ", random.u8(..3)).repeat(random.usize(..30));
    let root = agent(&ids[0]).input(&text(random)).output(&text(random));
    let steps = ids[1..random.usize(1..9)].iter().map(|id| {
        let step = match random.bool() {
            true => llm(id).model("gpt-4o").tokens(random.u64(..3000), u64::MAX >> random.u8(..64)),
            false => tool(id).input(&text(random)).error(&text(random)),
        };
        step.parent(&ids[random.usize(..9)]).with(|record| {
            for time in [&mut record.started_at, &mut record.ended_at] {
                let near = time.map(|time| Timestamp::from_nanos(time.nanos() + random.i64(0..5_000_000_000)));
                *time = random
                    .choice([near, near, near, *time, None, Some(Timestamp::MIN), Some(Timestamp::MAX)])
                    .flatten();
            }
        })
    });
    record_set(steps.chain([root]).collect_vec())
}

fn samples(seed: u64, count: usize) -> Vec<Sample> {
    let (mut random, rules) = (Rng::with_seed(seed), RuleBook::default());
    let sample = |_| {
        let (key, records) = (key(&format!("{:032x}", random.u128(..))), any_records(&mut random));
        Sample { summary: rules.summarise(&key, &records), key, records }
    };
    (0..count).map(sample).collect()
}

fn write(folder: &TempDir, id: u64, samples: &[Sample]) -> SegmentInfo {
    let rules = RuleBook::default();
    let prepare = |Sample { key, records, summary }: &Sample| {
        Prepared::new(key, &[encode(records)], |_| Arc::new(summary.clone()))
    };
    let fill = |writer: &mut SegmentWriter| writer.add(samples.iter().map(prepare).try_collect()?);
    SegmentWriter::write(folder.path(), id, &rules, fill).unwrap().unwrap()
}

fn open(folder: &TempDir, info: &SegmentInfo) -> Segment {
    Segment::new(folder.path().into(), info.clone(), Arc::default())
}

/// Each sample with its row.
fn rows<'a>(segment: &Segment, samples: &'a [Sample]) -> impl Iterator<Item = (u32, &'a Sample)> {
    (0..samples.len() as u32).map(|row| {
        let key = segment.key(row).unwrap();
        (row, samples.iter().find(|sample| sample.key == key).unwrap())
    })
}

/// As the tables hold them, which caps counts.
fn as_stored<C: Column>(rows: &[C::Row]) -> Vec<C::Row> {
    let arrays = C::ALL.iter().map(|column| column.array(&rows.iter().collect_vec())).collect_vec();
    (0..rows.len()).map(|row| C::row(&arrays, row).unwrap()).collect()
}

#[test]
fn rows_and_records_come_back_as_they_went_in() {
    for (seed, count) in (0..20).map(|seed| (seed, 1 + seed as usize % 3)).chain([(20, 120)]) {
        let (folder, samples) = (TempDir::new().unwrap(), samples(seed, count));
        let segment = open(&folder, &write(&folder, 1, &samples));
        for (row, Sample { records, summary, .. }) in rows(&segment, &samples) {
            assert_eq!(decode(&[segment.records(row).unwrap()]).unwrap(), *records);
            assert_eq!([segment.task(row).unwrap()], *as_stored::<TaskColumn>(std::slice::from_ref(&summary.task)));
            assert_eq!(segment.steps(row).unwrap(), as_stored::<StepColumn>(&summary.steps));
        }
    }
}

#[test]
fn records_do_not_depend_on_how_they_were_summarised() {
    let (folder, mut samples) = (TempDir::new().unwrap(), samples(1, 30));
    for (sample, other) in samples.iter_mut().zip(self::samples(2, 30)).skip(1) {
        sample.summary.steps = other.summary.steps;
        sample.summary.task.goal = other.summary.task.goal;
    }
    samples[0].summary.steps.clear();
    let segment = open(&folder, &write(&folder, 1, &samples));
    for (row, sample) in rows(&segment, &samples) {
        assert_eq!(decode(&[segment.records(row).unwrap()]).unwrap(), sample.records);
    }
}

#[test]
fn any_float_keeps_its_bits() {
    let floats = [0.1 + 0.2, 1234.567891, -0.0, -2.5, f64::NAN, f64::INFINITY, f64::MIN, f64::MIN_POSITIVE, 1e-10];
    let (array, mut piece) = (Float64Array::from(floats.to_vec()), PieceWriter::default());
    arrays::write(&array, &mut piece).unwrap();
    let read = arrays::read(&mut PieceReader::new(piece.as_ref()), array.data_type(), 0..floats.len()).unwrap();
    let bits = |floats: &[f64]| floats.iter().map(|float| float.to_bits()).collect_vec();
    assert_eq!(bits(read.as_primitive::<Float64Type>().values()), bits(&floats));
}

#[test]
fn a_column_that_an_older_segment_lacks_holds_its_default() {
    let (folder, samples) = (TempDir::new().unwrap(), samples(3, 2));
    let mut file = FileWriter::create(folder.path(), 2).unwrap();
    file.add(Name("tasks", "since_removed"), &PieceWriter::default()).unwrap();
    let info = SegmentInfo { id: 2, ..write(&folder, 1, &samples) };
    file.finish(&info, &[]).unwrap();
    assert_eq!(open(&folder, &info).task(1).unwrap(), Task::default());
}

fn is_damage<T>(result: Result<T>, segment: &Segment) -> bool {
    matches!(result, Err(StoreError::DamagedFile { path, .. }) if path == segment.path())
}

#[test]
fn a_flipped_bit_anywhere_is_found_and_never_changes_what_is_read() {
    let (folder, samples) = (TempDir::new().unwrap(), samples(4, 1));
    let info = write(&folder, 1, &samples);
    let read_all = |segment: &Segment| -> Result<_> {
        let word = wakeline_model::search::Search::parse(&samples[0].key.task_id).words().next().unwrap();
        Ok((segment.task(0)?, segment.steps(0)?, segment.records(0)?, postings::rows_with(segment, word)?))
    };
    let sound = open(&folder, &info);
    sound.check().unwrap();
    let (bytes, expected) = (fs::read(sound.path()).unwrap(), read_all(&sound).unwrap());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        fs::write(sound.path(), flipped).unwrap();
        assert!(is_damage(sound.check(), &sound), "byte {at}");
        if at % 23 == 0 {
            let read = read_all(&open(&folder, &info));
            assert!(read.as_ref().is_ok_and(|read| *read == expected) || is_damage(read, &sound), "byte {at}");
        }
    }
}

#[test]
fn a_file_that_is_short_missing_or_of_another_segment_is_named() {
    let (folder, samples) = (TempDir::new().unwrap(), samples(5, 2));
    let [segment, twin] = [1, 2].map(|id| open(&folder, &write(&folder, id, &samples)));
    let bytes = fs::read(segment.path()).unwrap();
    let is_named = || is_damage(segment.check(), &segment) && is_damage(open(&folder, &segment.info).task(0), &segment);
    fs::write(segment.path(), &bytes[..bytes.len() - 1]).unwrap();
    assert!(is_named());
    fs::copy(twin.path(), segment.path()).unwrap();
    assert!(is_named());
    fs::remove_file(segment.path()).unwrap();
    assert!(is_named());
}

#[test]
fn a_tree_needs_no_records() {
    let (folder, mut samples) = (TempDir::new().unwrap(), samples(6, 1));
    let mut random = Rng::with_seed(6);
    samples[0].records =
        record_set([tool("read").output(&(0..100_000).map(|_| random.alphanumeric()).collect::<String>())]);
    let segment = open(&folder, &write(&folder, 1, &samples));
    let mut bytes = fs::read(segment.path()).unwrap();
    bytes[40_000] ^= 1;
    fs::write(segment.path(), bytes).unwrap();
    assert!(is_damage(segment.records(0), &segment));
    assert!(segment.task(0).is_ok() && segment.steps(0).is_ok());
}

#[test]
fn records_are_refused_without_a_column_that_they_are_stored_against() {
    let (folder, samples) = (TempDir::new().unwrap(), samples(7, 2));
    let whole = open(&folder, &write(&folder, 1, &samples));
    let (info, reader) = (SegmentInfo { id: 2, ..whole.info.clone() }, whole.reader(0));
    let (read, records) = (|column| reader.whole(column), [0, 1].map(|row| whole.records(row).unwrap()));
    for (absent, is_needed) in
        [("steps.model", false), ("steps.input_tokens", true), ("steps.depth", true), ("tasks.goal", true)]
    {
        let mut file = FileWriter::create(folder.path(), 2).unwrap();
        for column in StoredColumn::all().into_iter().filter(|&column| columns::name(column).to_string() != absent) {
            file.add(columns::name(column), &columns::write(column, &read).unwrap()).unwrap();
        }
        file.add(records::NAME, &records::write(records.to_vec(), &read).unwrap()).unwrap();
        file.finish(&info, &[]).unwrap();
        let segment = open(&folder, &info);
        assert_eq!(segment.records(1).ok().as_ref(), (!is_needed).then_some(&records[1]), "{absent}");
    }
}

#[test]
fn a_file_describes_itself_and_gives_its_records_without_either_end() {
    let (folder, samples) = (TempDir::new().unwrap(), samples(8, 2));
    let sound = open(&folder, &write(&folder, 1, &samples));
    let (bytes, records) = (fs::read(sound.path()).unwrap(), sound.records(1).unwrap());
    assert!(bytes.starts_with(b"WAKELINE"));
    for damaged in [&bytes[..bytes.len() - 1], &bytes[..bytes.len() - 700], &[&[0; 32], &bytes[32..]].concat()] {
        fs::write(sound.path(), damaged).unwrap();
        let segment = open(&folder, &SegmentInfo::read(folder.path(), 1).unwrap());
        assert!(is_damage(segment.check(), &segment));
        segment.salvage().unwrap();
        assert_eq!(segment.records(1).unwrap(), records);
    }
}

#[test]
fn a_sound_file_of_the_same_number_from_another_folder_is_refused() {
    let folder = TempDir::new().unwrap();
    let segment = open(&folder, &write(&folder, 1, &samples(9, 3)));
    write(&folder, 1, &samples(9, 2));
    assert!(is_damage(segment.task(0), &segment) && is_damage(segment.salvage(), &segment));
}

#[test]
fn readers_of_a_huge_task_share_its_bytes() {
    let (folder, mut samples) = (TempDir::new().unwrap(), samples(1, 3));
    let mut huge = samples[0].records.to_vec();
    huge[0].record.raw.attributes =
        [("file".into(), wakeline_model::Value::Bytes(vec![7; 33 << 20].into()))].into_iter().collect();
    samples[0].records = RecordSet::new(huge);
    let segment = open(&folder, &write(&folder, 1, &samples));
    for (row, sample) in rows(&segment, &samples) {
        let [bytes, again] = [row; 2].map(|row| segment.records(row).unwrap());
        assert!(bytes.len() < 33 << 20 || bytes.as_ptr() == again.as_ptr());
        assert!(decode(&[bytes]).unwrap() == sample.records);
    }
}
