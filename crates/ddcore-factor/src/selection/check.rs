//! What a dictionary must satisfy.

use ddcore_host::checkpoint_at;

use super::{Dictionary, Effort};
use crate::FactorError;
use crate::error::check_length;

/// Sums of costs stay finite if each is below this.
pub(crate) const MOST_COST: f64 = 1e100;

impl Dictionary {
    pub(super) fn check(&self, effort: &Effort) -> Result<(), FactorError> {
        let (count, labels) = (self.regions.len(), self.labels);
        if labels == 0 {
            return Err(FactorError::NoLabels);
        }
        check_length("unary", self.unary.len(), count * labels)?;
        check_length("pairwise", self.pairwise.len(), self.pairs.len() * labels * labels)?;
        for (region, members) in self.regions.iter().enumerate() {
            checkpoint_at(region);
            let exist = members.last().is_none_or(|&last| (last as usize) < self.superpixels);
            if !exist || !members.is_sorted_by(|a, b| a < b) {
                return Err(FactorError::Region { region });
            }
        }
        if let Some(pair) =
            self.pairs.iter().position(|&[a, b]| a == b || a.max(b) as usize >= count)
        {
            return Err(FactorError::Pair { pair });
        }
        let is_modest = |cost: f64| cost.abs() <= MOST_COST;
        if let Some(at) = self.unary.iter().position(|&c| !is_modest(c) && c != f64::INFINITY) {
            return Err(FactorError::Unary { region: at / labels, cost: self.unary[at] });
        }
        if let Some(&cost) = self.pairwise.iter().find(|&&cost| !is_modest(cost)) {
            return Err(FactorError::Pairwise { cost });
        }
        match effort.start {
            Some(start) if !self.is_feasible(start) => Err(FactorError::Start),
            _ => Ok(()),
        }
    }

    fn is_feasible(&self, chosen: &[(u32, u32)]) -> bool {
        let mut times = vec![0; self.superpixels];
        for &(region, label) in chosen {
            let (region, label) = (region as usize, label as usize);
            if region >= self.regions.len()
                || label >= self.labels
                || self.regions[region].is_empty()
                || self.unary[region * self.labels + label].is_infinite()
            {
                return false;
            }
            self.regions[region].iter().for_each(|&superpixel| times[superpixel as usize] += 1);
        }
        times.iter().all(|&times| times == 1)
    }
}
