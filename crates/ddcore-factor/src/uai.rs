//! The text format of the UAI inference competitions: models and their evidence.
//!
//! Memory is taken only for what has been read, never for what a file declares.

use std::fmt::{Display, Write};

use ddcore_host::checkpoint_at;

use crate::factor_graph::{MAX_ENTRIES, check_values};
use crate::ragged::Ragged;
use crate::{FactorError, FactorGraph};

/// The words of a file, without its comments.
#[derive(Clone)]
struct Words<'a> {
    text: &'a [u8],
    /// Where the last word ended.
    end: usize,
    count: usize,
}

/// Ctrl-Z ends some files from DOS.
fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x1a
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        checkpoint_at(self.count);
        let mut rest = &self.text[self.end..];
        loop {
            rest = &rest[rest.iter().position(|&byte| !is_space(byte))?..];
            if rest[0] != b'#' {
                break;
            }
            rest = &rest[rest.iter().position(|byte| b"\r\n".contains(byte))?..];
        }
        let word = rest.split(|&byte| is_space(byte) || byte == b'#').next()?;
        (self.end, self.count) = (self.text.len() - rest.len() + word.len(), self.count + 1);
        Some(word)
    }
}

impl<'a> Words<'a> {
    fn new(text: &'a [u8]) -> Result<Self, FactorError> {
        let words =
            Self { text: text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text), end: 0, count: 0 };
        match text {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                Err(words.error("it is UTF-16; save it as UTF-8"))
            }
            [0x1f, 0x8b, ..] => Err(words.error("it is compressed with gzip; unpack it first")),
            _ => Ok(words),
        }
    }

    /// An error at the last word.
    fn error(&self, cause: impl Display) -> FactorError {
        let ends_line = |&at: &usize| {
            matches!(self.text[at..], [b'\n', ..])
                || (self.text[at] == b'\r' && self.text.get(at + 1) != Some(&b'\n'))
        };
        FactorError::Malformed {
            line: 1 + (0..self.end).filter(ends_line).count(),
            cause: cause.to_string(),
        }
    }

    fn unexpected(&self, what: impl Display, word: Option<&[u8]>) -> FactorError {
        let Some(word) = word else { return self.error(format!("the file ends before {what}")) };
        let shown = String::from_utf8_lossy(&word[..word.len().min(30)]);
        self.error(format!("expected {what}, but found {shown:?}"))
    }

    fn whole_number(&mut self, what: impl Display) -> Result<u32, FactorError> {
        let word = self.next();
        let digits = word.filter(|word| word.iter().all(u8::is_ascii_digit));
        let Some(digits) = digits else {
            return Err(self.unexpected(format!("{what}, a whole number"), word));
        };
        let value = digits.iter().try_fold(0, |value: u32, digit| {
            Some(value * 10 + u32::from(digit - b'0'))
                .filter(|&value| value as usize <= MAX_ENTRIES)
        });
        value.ok_or_else(|| self.unexpected(format!("{what}, at most 2**28"), word))
    }

    fn potential(&mut self, what: impl Display) -> Result<f64, FactorError> {
        let word = self.next();
        let text = word.and_then(|word| str::from_utf8(word).ok()).unwrap_or("");
        let Ok(value) = text.parse::<f64>() else {
            return Err(self.unexpected(format!("{what}, a number such as 0.5"), word));
        };
        let mut mantissa = text.bytes().take_while(|byte| !b"eE".contains(byte));
        if value == 0.0 && mantissa.any(|byte| (b'1'..=b'9').contains(&byte)) {
            return Err(self.unexpected(format!("{what}, either 0 or at least 5e-324"), word));
        }
        check_values(&[value], false).map_err(|error| self.error(error))?;
        Ok(value)
    }

    fn finish(&mut self, last: &str) -> Result<(), FactorError> {
        match self.next() {
            None => Ok(()),
            word => Err(self.unexpected(format!("the end of the file after {last}"), word)),
        }
    }
}

impl FactorGraph {
    /// Reads a `MARKOV` or `BAYES` model. A `#` begins a comment.
    pub fn from_uai(text: &[u8]) -> Result<Self, FactorError> {
        let mut words = Words::new(text)?;
        let kind = words.next();
        if !kind.is_some_and(|kind| {
            [&b"MARKOV"[..], b"BAYES"].iter().any(|known| kind.eq_ignore_ascii_case(known))
        }) {
            return Err(words.unexpected("the word MARKOV or BAYES", kind));
        }
        let mut cardinalities = Vec::new();
        for variable in 0..words.whole_number("the number of variables")? as usize {
            match words.whole_number(format_args!("the cardinality of variable {variable}"))? {
                0 => return Err(words.error(FactorError::NoStates(variable))),
                count => cardinalities.push(count),
            }
        }
        let mut graph = Self::new(cardinalities).map_err(|error| words.error(error))?;
        let (mut scopes, mut scope, mut sizes) = (Ragged::default(), Vec::new(), Vec::new());
        for factor in 0..words.whole_number("the number of factors")? {
            for _ in
                0..words.whole_number(format_args!("the number of variables in factor {factor}"))?
            {
                scope.push(words.whole_number(format_args!("a variable of factor {factor}"))?);
            }
            let size = graph.joint_states(&scope);
            sizes.push(size.map_err(|error| words.error(format!("in factor {factor}, {error}")))?);
            scopes.push(scope.drain(..));
        }
        let mut table = Vec::new();
        for (factor, (scope, size)) in scopes.iter().zip(sizes).enumerate() {
            let found = words.whole_number(format_args!("the size of table {factor}"))?;
            if found as usize != size {
                return Err(words.error(format!("table {factor} declares {found} entries, but its variables have {size} joint states")));
            }
            table.clear();
            for entry in 1..=size {
                table.push(
                    words.potential(format_args!("entry {entry} of {size} in table {factor}"))?,
                );
            }
            let added = graph.add_table(&table).and_then(|table| graph.add_factor(scope, table));
            added.map_err(|error| words.error(error))?;
        }
        words.finish("the last table")?;
        Ok(graph)
    }

    /// Observes what an evidence file lists: a count, then so many pairs of variable and state.
    /// The older layout, which begins with the number of samples, is read if that is 1.
    pub fn with_uai_evidence(mut self, text: &[u8]) -> Result<Self, FactorError> {
        const COUNT: &str = "the number of observed variables";
        let mut words = Words::new(text)?;
        let total = words.clone().count();
        if total == 0 {
            return Ok(self);
        }
        let mut count = words.whole_number(COUNT)?;
        if count == 1 && total.is_multiple_of(2) {
            count = words.whole_number(COUNT)?;
        } else if count > 1 && holds_samples(words.clone(), count) {
            return Err(
                words.error(format!("it holds {count} samples of evidence; give a file with one"))
            );
        }
        let mut listed = vec![false; self.cardinalities().len()];
        for pair in 1..=count {
            let variable =
                words.whole_number(format_args!("observed variable {pair} of {count}"))?;
            let state = words.whole_number(format_args!("the state of variable {variable}"))?;
            let before = self.evidence().get(variable as usize).copied().flatten();
            self.observe(variable, Some(state)).map_err(|error| words.error(error))?;
            if std::mem::replace(&mut listed[variable as usize], true) && before != Some(state) {
                return Err(
                    words.error(format!("variable {variable} is observed in two different states"))
                );
            }
        }
        words.finish(&format!("{count} observed variables"))?;
        Ok(self)
    }

    /// The model as a `MARKOV` file, without its evidence. Potentials keep every digit.
    pub fn to_uai(&self) -> Result<String, FactorError> {
        let mut text = format!("MARKOV\n{}\n", self.cardinalities().len());
        write_line(&mut text, None, self.cardinalities().iter());
        write_line(&mut text, Some(self.factor_count()), [0; 0].iter());
        self.scopes.iter().for_each(|scope| write_line(&mut text, Some(scope.len()), scope.iter()));
        for factor in 0..self.factor_count() {
            checkpoint_at(factor);
            let (values, log) = self.table(self.table_of(factor));
            if let Some(&lost) =
                values.iter().find(|value| log && value.is_finite() && !value.exp().is_normal())
            {
                return Err(FactorError::Unwritable { factor, log: lost });
            }
            text.push('\n');
            write_line(&mut text, Some(values.len()), [0; 0].iter());
            write_line(
                &mut text,
                None,
                values.iter().map(|&value| if log { value.exp() } else { value }),
            );
        }
        Ok(text)
    }

    /// The evidence as a file of one line.
    pub fn to_uai_evidence(&self) -> String {
        let observed = self
            .evidence()
            .iter()
            .zip(0..)
            .filter_map(|(state, variable)| Some([variable, (*state)?]));
        let mut text = String::new();
        write_line(&mut text, Some(observed.clone().count()), observed.flatten());
        text
    }
}

/// Whether exactly `samples` lines follow, each a count and so many pairs.
fn holds_samples(mut words: Words, samples: u32) -> bool {
    let begins_line = |words: &Words| {
        let mut ahead = words.clone();
        ahead.next().is_none()
            || words.text[words.end..ahead.end].iter().any(|byte| b"\r\n".contains(byte))
    };
    let is_sample = |_| {
        begins_line(&words)
            && words
                .whole_number("")
                .is_ok_and(|count| (0..2 * count).all(|_| words.next().is_some()))
    };
    (0..samples).all(is_sample) && words.next().is_none()
}

fn write_line(
    text: &mut String,
    count: Option<usize>,
    values: impl Iterator<Item = impl std::fmt::Debug>,
) {
    let mut gap = "";
    if let Some(count) = count {
        text.push_str(&count.to_string());
        gap = " ";
    }
    for (step, value) in values.enumerate() {
        checkpoint_at(step);
        write!(text, "{}{value:?}", std::mem::replace(&mut gap, " "))
            .expect("a string takes any text");
    }
    text.push('\n');
}
