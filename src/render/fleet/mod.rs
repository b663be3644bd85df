//! Many projects as text and Markdown: the causes first, then the share of harms stopped.

pub(super) mod account;

use self::account::{Account, CauseLine, Section};
use super::markdown::{Page, prose};
use super::notes;
use super::terminal::{plain, table, wrapped};
use super::text::Detail;
use crate::fleet::Fleet;
use crate::text::words;

/// A cause names this many places, and a row this many causes.
const NAMED: usize = 4;

impl CauseLine {
    fn some_places(&self) -> String {
        words::some(self.places.iter().map(|place| &place.name), NAMED)
    }
}

impl Section {
    /// A column that would say nothing is left out.
    fn table(&self) -> (Vec<&str>, Vec<Vec<String>>) {
        let header = [self.noun, self.counted, "harms stopped", "causes"];
        let rows = self.rows.iter().map(|row| {
            let causes = words::some(row.causes.iter().map(|cause| format!("#{}", cause.number)), NAMED + 2);
            let name = format!("{}{}", row.name, if row.failed { " FAILED" } else { "" });
            [name, row.members.len().to_string(), row.share.text.clone(), causes]
        });
        let rows: Vec<_> = rows.collect();
        let says = |at: &usize| {
            *at != 1 && rows.iter().any(|it| !it[*at].is_empty()) || *at == 1 && !self.counted.is_empty()
        };
        let columns: Vec<usize> = (0..header.len()).filter(says).collect();
        let cells = |row: &[String; 4]| columns.iter().map(|at| row[*at].clone()).collect();
        (columns.iter().map(|at| header[*at]).collect(), rows.iter().map(cells).collect())
    }
}

const GAPS: &str = "Routes that are not covered";
const GAP_HEADER: [&str; 6] = ["status", "host", "route", "missing", "owner", "projects"];

fn gap_rows(account: &Account) -> Vec<Vec<String>> {
    let row = |gap: &account::GapLine| {
        let (status, owner) =
            (format!("{}{}", gap.status, gap.marks), gap.owner.clone().unwrap_or("-".to_owned()));
        vec![
            status,
            gap.host.clone(),
            gap.tool.clone(),
            gap.missing.clone(),
            owner,
            gap.places.len().to_string(),
        ]
    };
    account.gaps.iter().map(row).collect()
}

pub fn text(fleet: &Fleet, detail: Detail) -> String {
    let (account, shown) = (Account::of(fleet), if detail == Detail::Screen { 5 } else { 10 });
    let more = |all: usize, shown: usize| {
        let more = all.checked_sub(shown).filter(|more| *more > 0);
        more.map(|more| format!("And {more} more: see `--format html` or `--format json`.\n"))
            .unwrap_or_default()
    };
    let mut blocks = vec![wrapped("", &account.title) + &wrapped("", &account.verdict)];
    let cause = |cause: &CauseLine| {
        wrapped(
            &format!("#{:<2} ", cause.number),
            &format!("{} [{}]{}", cause.headline, cause.code, cause.trend),
        ) + &wrapped("    where: ", &cause.some_places())
            + &wrapped("    fix: ", &cause.fix)
    };
    let causes: String = account.causes.iter().take(2 * shown).map(cause).collect();
    blocks.extend((!causes.is_empty()).then(|| causes + &more(account.causes.len(), 2 * shown)));
    let tables = account.sections.iter().map(|section| (section.heading, section.table()));
    for (heading, (header, rows)) in tables.chain([(GAPS, (GAP_HEADER.to_vec(), gap_rows(&account)))]) {
        let cells = rows.iter().take(shown).map(|row| row.iter().map(|cell| plain(cell)).collect());
        blocks.extend(
            (!rows.is_empty())
                .then(|| format!("{heading}\n{}{}", table(header, cells), more(rows.len(), shown))),
        );
    }
    let last = account.remarks.iter().cloned().chain(fleet.gate.as_ref().map(notes::gate));
    blocks
        .extend(Some(last.map(|line| wrapped("", &line)).collect()).filter(|last: &String| !last.is_empty()));
    blocks.join("\n")
}

pub fn markdown(fleet: &Fleet) -> String {
    let account = Account::of(fleet);
    let gate = fleet.gate.as_ref().map(|gate| notes::gate(gate) + " ").unwrap_or_default();
    let mut page = Page::new(&prose(&account.title), &(gate + &account.verdict));
    let cause = |cause: &CauseLine| {
        let (headline, trend) = (prose(&cause.headline), prose(&cause.trend));
        let (places, fix) = (prose(&cause.some_places()), prose(&cause.fix));
        format!("{}. **{headline}**{trend}\n    - Where: {places}\n    - Fix: {fix}\n", cause.number)
    };
    page.list("Causes", account.causes.iter().map(cause));
    let tables = account.sections.iter().map(|section| (section.heading, section.table()));
    for (heading, (header, rows)) in tables.chain([(GAPS, (GAP_HEADER.to_vec(), gap_rows(&account)))]) {
        // GitHub would take `#1` for a link to an issue.
        let cell =
            |cell: &String| prose(&if cell.starts_with('#') { cell.replace('#', "") } else { cell.clone() });
        page.folded_table(heading, &header, rows.iter().map(|row| row.iter().map(cell).collect()));
    }
    page.list("Notes", account.remarks.iter().map(|line| format!("- {}\n", prose(line))));
    page.finish()
}
