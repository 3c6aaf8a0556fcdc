//! Shortens the names in a column so that different ones still look different.

use std::collections::{BTreeMap, BTreeSet};

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// Each of `names`, at most `width` wide. A long one loses its middle, unless that is where it differs from another.
pub fn shorten<'a>(names: &[&'a str], width: usize) -> BTreeMap<&'a str, String> {
    let mut short = BTreeMap::from_iter(names.iter().map(|name| (*name, cut_middle(name, width))));
    for group in look_alike(&short) {
        // A group is sorted, so what its first and last have in common, all have.
        let start = start_of_difference(group[0], group[group.len() - 1]);
        for name in group.into_iter().filter(|name| name.width() > width) {
            let (head, used) = name[..start].unicode_truncate(width / 4);
            let gap = if head.len() < start { "…" } else { "" };
            let rest = cut_end(&name[start..], width.saturating_sub(used + gap.width()));
            short.insert(name, format!("{head}{gap}{rest}"));
        }
    }
    for (name, number) in look_alike(&short).concat().into_iter().zip(1..) {
        let mark = format!("~{number}");
        short.insert(name, cut_end(&short[name], width.saturating_sub(mark.len())) + &mark);
    }
    short
}

fn look_alike<'a>(short: &BTreeMap<&'a str, String>) -> Vec<Vec<&'a str>> {
    let mut groups = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (name, text) in short {
        groups.entry(text).or_default().insert(name);
    }
    groups.into_values().filter(|group| group.len() > 1).map(Vec::from_iter).collect()
}

/// Where the two first differ, or where that word starts if it is near.
fn start_of_difference(one: &str, other: &str) -> usize {
    const NEAR: usize = 4;
    let shared: usize = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let word = one[..shared].rfind(['-', '_', '/', '.', ' ']).map(|at| at + 1);
    word.filter(|word| shared - word <= NEAR).unwrap_or(shared)
}

fn cut_middle(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let (head, used) = text.unicode_truncate(width * 2 / 5);
    format!("{head}…{}", text.unicode_truncate_start(width.saturating_sub(used + 1)).0)
}

fn cut_end(text: &str, width: usize) -> String {
    if text.width() <= width {
        text.to_owned()
    } else {
        format!("{}…", text.unicode_truncate(width.saturating_sub(1)).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_can_be_told_apart() {
        for (names, expected) in [
            (["paging", "feature/invoices-as-pdf"], ["paging", "featur…es-as-pdf"]),
            (
                ["feature/orders-1-of-the-rewrite", "feature/orders-2-of-the-rewrite"],
                ["feat…1-of-the-r…", "feat…2-of-the-r…"],
            ),
            (
                ["注文一覧の甲ページ分割を追加する", "注文一覧の乙ページ分割を追加する"],
                ["注文…甲ページ分…", "注文…乙ページ分…"],
            ),
            (["🎉🎉🎉🎉🎉🎉🎉🎉🎉", "🎉🎉🎉🎉🎉🎉🎉🎉🎉"], ["🎉🎉🎉…🎉🎉🎉🎉"; 2]),
        ] {
            let short = shorten(&names, 16);
            assert_eq!(names.map(|name| short[name].as_str()), expected);
        }
    }

    #[test]
    fn names_that_differ_in_several_places_stay_distinct_at_any_width() {
        let filler = "x".repeat(30);
        let names = Vec::from_iter(
            (0..27).map(|n| [n / 9, n / 3 % 3, n % 3].map(|it| format!("{filler}{it}")).concat() + &filler),
        );
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for width in 8..130 {
            let short = BTreeSet::from_iter(shorten(&names, width).into_values());
            assert_eq!(short.len(), names.len(), "{short:?}");
            assert!(short.iter().all(|name| name.width() <= width), "{short:?}");
        }
    }
}
