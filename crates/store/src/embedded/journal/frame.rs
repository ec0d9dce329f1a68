//! One request in a journal file: its length, a CRC-32 of that and one of its body, and its chunks.
//! Numbers are little-endian.

use bytes::{Buf, BufMut, Bytes};
use wakeline_model::{TaskKey, Text};

use crate::batch::Chunk;

const HEADER_BYTES: usize = 12;
const SECTOR_BYTES: usize = 512;

pub(super) fn write(chunks: &[Chunk], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend([0; HEADER_BYTES]);
    for chunk in chunks {
        out.put_u32_le(chunk.record_count);
        for field in [chunk.key.project.as_bytes(), chunk.key.task_id.as_bytes(), &chunk.bytes] {
            out.put_u32_le(field.len() as u32);
            out.extend_from_slice(field);
        }
    }
    let (mut header, body) = out[start..].split_at_mut(HEADER_BYTES);
    let length = (body.len() as u32).to_le_bytes();
    header.put_slice(&length);
    header.put_u32_le(crc32fast::hash(&length));
    header.put_u32_le(crc32fast::hash(body));
}

#[derive(Debug, Default, PartialEq)]
pub(in crate::embedded) struct Frames {
    pub(in crate::embedded) chunks: Vec<Chunk>,
    /// They may have held requests that were acknowledged.
    pub(in crate::embedded) damaged_bytes: usize,
    /// An end that is cut off or all zeros, as a crash leaves a write that it had not acknowledged.
    pub(in crate::embedded) unfinished_bytes: usize,
}

/// Skips whatever is not a whole frame, so that a torn or damaged one costs no other.
pub(super) fn read_all(mut file: Bytes) -> Frames {
    let mut frames = Frames::default();
    while let Some((skipped, length)) = (0..file.len()).find_map(|at| Some((at, body_at_start(&file[at..])?))) {
        frames.damaged_bytes += skipped;
        let mut body = file.split_to(skipped + HEADER_BYTES + length).split_off(skipped + HEADER_BYTES);
        frames.chunks.extend(std::iter::from_fn(|| read_chunk(&mut body)));
    }
    // A power cut may leave a file longer than what reached it, with zeros for the rest.
    let zeros = file.iter().rev().take_while(|&&byte| byte == 0).count();
    let written = if zeros >= SECTOR_BYTES || zeros == file.len() { &file[..file.len() - zeros] } else { &file[..] };
    if written.len() < HEADER_BYTES
        || length_at_start(written).is_some_and(|length| HEADER_BYTES + length > written.len())
    {
        frames.unfinished_bytes = file.len();
    } else {
        frames.damaged_bytes += file.len();
    }
    frames
}

/// The length of the body, if `bytes` start with a frame's header.
fn length_at_start(mut bytes: &[u8]) -> Option<usize> {
    let length = bytes.try_get_u32_le().ok()?;
    (bytes.try_get_u32_le().ok()? == crc32fast::hash(&length.to_le_bytes())).then_some(length as usize)
}

/// The length of the body, if `bytes` start with a whole frame.
fn body_at_start(bytes: &[u8]) -> Option<usize> {
    let body = bytes.get(HEADER_BYTES..)?.get(..length_at_start(bytes)?)?;
    (bytes[HEADER_BYTES - 4..HEADER_BYTES] == crc32fast::hash(body).to_le_bytes()).then_some(body.len())
}

fn read_chunk(body: &mut Bytes) -> Option<Chunk> {
    let record_count = body.try_get_u32_le().ok()?;
    let mut field = || body.try_get_u32_le().ok().and_then(|length| take(body, length));
    let mut text = || Some(Text::from(str::from_utf8(&field()?).ok()?));
    let key = TaskKey { project: wakeline_model::Project(text()?), task_id: wakeline_model::TaskId(text()?) };
    Some(Chunk { key, record_count, bytes: field()? })
}

fn take(bytes: &mut Bytes, length: u32) -> Option<Bytes> {
    (bytes.len() >= length as usize).then(|| bytes.split_to(length as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three_frames() -> (Vec<Chunk>, Vec<u8>) {
        let chunk = |id: &str| Chunk {
            key: TaskKey { project: "p".into(), task_id: id.into() },
            record_count: 1,
            bytes: Bytes::from_static(b"records"),
        };
        let chunks = vec![chunk("a"), chunk("b"), chunk("c")];
        let mut file = Vec::new();
        chunks.chunks(1).for_each(|request| write(request, &mut file));
        (chunks, file)
    }

    #[test]
    fn a_file_cut_anywhere_gives_its_whole_frames_and_is_not_damaged() {
        let (chunks, file) = three_frames();
        for (length, hole) in (0..=file.len()).flat_map(|length| [(length, 0), (length, 4096)]) {
            let read = read_all([&file[..length], &vec![0; hole]].concat().into());
            assert_eq!((&read.chunks[..], read.damaged_bytes), (&chunks[..length / (file.len() / 3)], 0), "{length}");
        }
    }

    #[test]
    fn a_damaged_frame_is_noticed_and_costs_no_other() {
        let (chunks, file) = three_frames();
        let frame_bytes = file.len() / 3;
        for at in 0..file.len() {
            let (mut damaged, mut others) = (file.clone(), chunks.clone());
            damaged[at] ^= 0x10;
            others.remove(at / frame_bytes);
            let expected = Frames { chunks: others, damaged_bytes: frame_bytes, unfinished_bytes: 0 };
            assert_eq!(read_all(damaged.into()), expected, "{at}");
        }
    }
}
