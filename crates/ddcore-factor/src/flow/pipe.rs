//! The arithmetic of flows.
//!
//! Flows are stored rather than residual capacities, so a huge or infinite capacity never swallows
//! a small flow. A full arc is set to its capacity exactly, so rounding leaves no sliver to augment.

/// An edge, whose flow lies between `-capacity` and `capacity`.
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    pub capacity: f64,
    /// From the lower node up to the higher.
    pub flow: f64,
}

/// Negates without a branch, which could not be predicted.
#[inline(always)]
pub fn signed(value: f64, positive: bool) -> f64 {
    f64::from_bits(value.to_bits() ^ (u64::from(!positive) << 63))
}

impl Pipe {
    #[inline(always)]
    pub fn room(self, up: bool) -> f64 {
        self.capacity - signed(self.flow, up)
    }

    /// Adds to the flow, and tells whether that filled the pipe.
    #[inline(always)]
    pub fn push(&mut self, up: bool, amount: f64) -> bool {
        let flow = signed(self.flow, up) + amount;
        let full = (amount >= self.room(up)) | (flow >= self.capacity);
        self.flow = signed(if full { self.capacity } else { flow }, up);
        full
    }
}
