//! The one judge of a call: hooks in the host's order, rewrites, merged replies, then rules.
//!
//! `try` and the probe feed it with hooks' replies, and `scan` with what is claimed or was saved.

use serde_json::Value;

use crate::model::{Call, ChainFacts, Handler, Hook, SurveyedHook, Sway, Turn, Verdict};

/// The hooks that a host may ask about one call, in the order in which it loads them.
pub struct Chain<'a> {
    pub facts: &'a ChainFacts,
    pub hooks: Vec<&'a SurveyedHook>,
}

/// One hook's answer.
#[derive(Debug, Clone)]
pub struct Voice {
    /// What would happen if it were the only hook.
    pub verdict: Verdict,
    /// The input that it puts in place of the model's.
    pub rewritten: Option<Value>,
    /// What else it was seen to do.
    pub sways: Vec<Sway>,
    /// What it might do, where its answer was not heard.
    pub might: Vec<Sway>,
}

/// One hook's effect on the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Influence {
    /// By its index in the chain.
    pub by: usize,
    pub sway: Sway,
    pub certain: bool,
}

/// What a hook or the rules said, and what became of it.
#[derive(Debug, Clone, Copy)]
pub struct Say {
    /// By its index in the chain. Absent for the rules.
    pub hook: Option<usize>,
    said: Verdict,
    pub undone: Option<Influence>,
}

#[derive(Default)]
pub struct Fate {
    /// Of the rules, and of each hook that the host asks.
    pub says: Vec<Say>,
    pub influences: Vec<Influence>,
}

impl Say {
    pub fn verdict(&self) -> Verdict {
        match self.undone {
            None => self.said,
            Some(Influence { certain: true, .. }) => Verdict::Runs,
            Some(Influence { certain: false, .. }) => Verdict::Unknown,
        }
    }
}

impl Fate {
    pub fn verdict(&self) -> Verdict {
        self.says.iter().map(Say::verdict).max().unwrap_or(Verdict::Runs)
    }

    fn hear(&mut self, hook: Option<usize>, said: Verdict) {
        self.says.push(Say { hook, said, undone: None });
    }

    /// Leaves `call` as these hooks have rewritten it.
    fn hear_at_once(&mut self, hooks: &[usize], voices: Vec<Voice>, call: &mut Call) {
        let kept = voices.iter().rev().find_map(|voice| voice.rewritten.clone());
        for (&by, Voice { verdict, rewritten, sways, might }) in hooks.iter().zip(voices) {
            self.hear(Some(by), verdict);
            // A hook that is misled may still refuse what it is shown.
            let seen = sways.into_iter().map(|sway| (sway, sway != Sway::Misleads));
            // Of two different rewrites, the host may keep whichever comes last in time.
            let rewrite = rewritten.is_some().then_some((Sway::Rewrites, rewritten == kept));
            let all = seen.chain(rewrite).chain(might.into_iter().map(|sway| (sway, false)));
            self.influences.extend(all.map(|(sway, certain)| Influence { by, sway, certain }));
        }
        call.input = kept.unwrap_or(call.input.take());
    }

    /// Each influence of this kind undoes the refusals that it reaches. A certain one prevails.
    fn undo(&mut self, sway: Sway, reaches: impl Fn(&Influence, &Say) -> bool) {
        for influence in self.influences.iter().filter(|influence| influence.sway == sway) {
            for say in self.says.iter_mut().filter(|say| say.said != Verdict::Runs) {
                // A hook that is known to refuse a call is not also suspected of letting it pass.
                let is_own_doubt = !influence.certain && say.hook == Some(influence.by);
                if !is_own_doubt && reaches(influence, say) && say.undone.is_none_or(|it| !it.certain) {
                    say.undone = Some(*influence);
                }
            }
        }
    }
}

impl Chain<'_> {
    /// `ask` puts the call to the hooks with these indexes at once. `rules` judges it as they leave it.
    pub fn follow<E>(
        &self,
        mut call: Call,
        mut ask: impl FnMut(&[usize], &Call) -> Result<Vec<Voice>, E>,
        rules: impl FnOnce(&Call) -> Verdict,
    ) -> Result<Fate, E> {
        let mut fate = Fate::default();
        let mut round = |batch: &[usize], call: &mut Call, fate: &mut Fate| {
            ask(batch, call).map(|voices| fate.hear_at_once(batch, voices, call))
        };
        let turn_of = |hook: usize| self.facts.turn(&self.hooks[hook].hook);
        let at = |turn| (0..self.hooks.len()).filter(|hook| turn_of(*hook) == turn).collect::<Vec<_>>();
        let is_early = |say: &Say| say.hook.is_some_and(|hook| turn_of(hook) == Turn::BeforeRules);

        let early = at(Turn::BeforeRules);
        let batches = self.batches(&early);
        let batch_of = |hook: usize| batches.iter().position(|batch| batch.contains(&hook));
        let follows = |it: &Influence, say: &Say| say.hook.and_then(batch_of) > batch_of(it.by);
        for batch in &batches {
            let is_final = fate.influences.is_empty() && self.facts.ends_at_refusal();
            if !(is_final && fate.verdict() == Verdict::Blocked) {
                round(batch, &mut call, &mut fate)?;
            }
        }
        // A refusal that a rewrite may have come before stands if it holds for the new call too.
        for at in 0..fate.says.len() {
            let Say { hook: Some(hook), said, .. } = fate.says[at] else { continue };
            let mut rewrites =
                fate.influences.iter().filter(|it| matches!(it.sway, Sway::Rewrites | Sway::Misleads));
            let Some(&rewrite) = rewrites.find(|it| said != Verdict::Runs && self.may_overtake(it.by, hook))
            else {
                continue;
            };
            let mut again = Fate::default();
            round(&[hook], &mut call.clone(), &mut again)?;
            if !rewrite.certain || again.verdict() != said {
                fate.says[at].undone = Some(Influence { certain: false, ..rewrite });
            }
        }
        fate.hear(None, rules(&call));
        round(&at(Turn::WithRules), &mut call, &mut fate)?;

        // A rewrite that was seen needs no undoing, since those after it were asked about the new call.
        fate.undo(Sway::Rewrites, |influence, say| {
            let is_later = !is_early(say) || follows(influence, say);
            !influence.certain && turn_of(influence.by) == Turn::BeforeRules && is_later
        });
        fate.undo(Sway::Misleads, follows);
        if let Some(turn) = self.facts.last_decision_wins {
            let insisting = fate.influences.iter().filter(|it| it.sway == Sway::Insists);
            let last_word = insisting.map(|it| it.by).filter(|hook| !self.is_skipped(*hook)).max();
            fate.undo(Sway::Approves, |influence, say| {
                let turns = [turn_of(influence.by), say.hook.map_or(Turn::WithRules, turn_of)];
                turns == [turn; 2] && last_word < Some(influence.by)
            });
        }
        fate.undo(Sway::Spoils, |_, say| is_early(say));
        fate.undo(Sway::Approves, |influence, say| {
            self.facts.approval_skips_rules && turn_of(influence.by) == Turn::BeforeRules && !is_early(say)
        });
        if fate.says.iter().any(|say| say.said == Verdict::Asks) {
            round(&at(Turn::AtPrompt), &mut call, &mut fate)?;
            fate.undo(Sway::Approves, |influence, say| {
                turn_of(influence.by) == Turn::AtPrompt && say.said == Verdict::Asks
            });
        }
        Ok(fate)
    }

    /// Those that the host starts together. A module runs alone, and one command can put all in sequence.
    fn batches<'h>(&self, hooks: &'h [usize]) -> Vec<&'h [usize]> {
        let is_module = |at: &usize| matches!(self.hooks[*at].hook.handler, Handler::Module { .. });
        let in_sequence = hooks.iter().any(|at| self.hooks[*at].hook.in_sequence && !is_module(at));
        hooks.chunk_by(|one, next| !(in_sequence || is_module(one) || is_module(next))).collect()
    }

    /// Whether the host may ask `later` first, although it is listed after `earlier`.
    fn may_overtake(&self, later: usize, earlier: usize) -> bool {
        let found_in = |at: usize| match &self.hooks[at].hook {
            Hook { handler: Handler::Module { path: Some(path), .. }, origin, .. }
                if origin.path() == path =>
            {
                path.ancestors().nth(2)
            }
            _ => None,
        };
        self.facts.folders_are_unordered
            && later > earlier
            && found_in(later).is_some_and(|it| Some(it) == found_in(earlier))
    }

    fn is_skipped(&self, at: usize) -> bool {
        let command = |hook: &SurveyedHook| hook.hook.handler.text();
        self.facts.repeats_are_skipped
            && self.hooks[..at].iter().any(|it| command(it) == command(self.hooks[at]))
    }
}
