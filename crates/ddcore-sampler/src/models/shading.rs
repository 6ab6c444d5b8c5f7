//! Shading: a bicubic Bezier surface over the whole image, with Gaussian noise.
//!
//! The noise and the surface's level have the priors of the [`gaussian`](super::gaussian) model. The
//! sixteen control points scatter about the level independently, with [`CONTROL_VARIANCE`] times the
//! noise's covariance. Moments are kept in powers of the coordinates, where 49 numbers give them all.

use ddcore_graph::Run;
use ddcore_host::Lazy;
use pulp::Simd;

use crate::energy::Likelihood;
use crate::math::Matrix3;
use crate::models::gaussian::{Noise, PRIOR_COUNT};
use crate::rows::{add_products, add_scaled, with_widest};
use crate::statistics::Statistics;

/// The number of control points, and of terms `y^a x^b`; term `4 a + b`.
pub const TERMS: usize = 16;
/// The prior variance of a control point, in units of the noise's.
pub const CONTROL_VARIANCE: f64 = 2000.0;

/// The control points of 1, t, t^2 and t^3 (columns) as cubic Bezier curves on -1..1.
const CONTROL_POINTS: [[f64; 4]; 4] = [
    [1.0, -1.0, 1.0, -1.0],
    [1.0, -1.0 / 3.0, -1.0 / 3.0, 1.0],
    [1.0, 1.0 / 3.0, -1.0 / 3.0, -1.0],
    [1.0, 1.0, 1.0, 1.0],
];

/// Maps the centres of pixels into -1..1.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    steps: [f64; 2],
    /// Where the first column and row begin.
    start: [f64; 2],
}

impl Frame {
    /// The frame of an image.
    pub fn new(width: usize, height: usize) -> Self {
        Self { steps: [2.0 / width as f64, 2.0 / height as f64], start: [-1.0; 2] }
    }

    /// The frame of a window onto that image, whose first pixel is the given one.
    pub fn window(self, column: usize, row: usize) -> Self {
        let [x, y] = self.start;
        Self { start: [x + column as f64 * self.steps[0], y + row as f64 * self.steps[1]], ..self }
    }

    /// The horizontal coordinate of a column.
    #[inline(always)]
    pub fn x(&self, column: u32) -> f64 {
        (f64::from(column) + 0.5) * self.steps[0] + self.start[0]
    }

    /// The vertical coordinate of a row.
    #[inline(always)]
    pub fn y(&self, row: u32) -> f64 {
        (f64::from(row) + 0.5) * self.steps[1] + self.start[1]
    }
}

/// The moments that a least-squares surface needs.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct SurfaceMoments {
    /// The sums of `y^a x^b`, at `[a][b]`. The last column only pads the rows.
    pub position: [[f64; 8]; 7],
    /// For each channel, the sums of colour times each term.
    pub colour: [[f64; TERMS]; 3],
}

impl SurfaceMoments {
    /// Adds a run of pixels with these colours.
    pub fn add_run(&mut self, frame: Frame, run: Run, colours: &[[f64; 3]]) {
        let moments = self;
        with_widest!(|simd,
                      moments: &'a mut SurfaceMoments,
                      frame: Frame,
                      run: Run,
                      colours: &'a [[f64; 3]]|
         -> () {
            moments.add_run_with(simd, frame, run, |place| colours[place]);
        });
    }

    /// The same, given the colour at each place in the run.
    #[inline(always)]
    pub(crate) fn add_run_with<S: Simd>(
        &mut self,
        simd: S,
        frame: Frame,
        run: Run,
        mut colour_at: impl FnMut(usize) -> [f64; 3],
    ) {
        let (mut along, mut colour_along) = ([0.0; 8], [[0.0; 8]; 3]);
        for place in 0..(run.end - run.start) as usize {
            let (colour, x) = (colour_at(place), powers(simd, frame.x(run.start + place as u32)));
            add_scaled(simd, &mut along, 1.0, &x);
            for channel in 0..3 {
                add_scaled(simd, &mut colour_along[channel], colour[channel], &x);
            }
        }
        let y = powers(simd, frame.y(run.row));
        for a in 0..7 {
            add_scaled(simd, &mut self.position[a], y[a], &along);
        }
        let by_row: [f64; TERMS] = std::array::from_fn(|term| y[term / 4]);
        for channel in 0..3 {
            let by_column: [f64; TERMS] =
                std::array::from_fn(|term| colour_along[channel][term % 4]);
            add_products(simd, &mut self.colour[channel], &by_row, &by_column);
        }
    }

    /// The posterior mean of the surface, if each pixel has the weight `beta`.
    pub fn fit(&self, beta: f64) -> Surface {
        Elimination::new(pulp::Scalar, self, beta).solve()
    }
}

/// The powers of `t` from 0 to 7, each as the product over the bits of its exponent.
#[inline(always)]
fn powers<S: Simd>(simd: S, t: f64) -> [f64; 8] {
    let (mut product, mut base) = ([1.0; 8], t);
    for bit in 0..3 {
        let has_bit: [f64; 8] = std::array::from_fn(|power| (power >> bit & 1) as f64);
        let (mut factors, so_far) = (has_bit.map(|has| 1.0 - has), product);
        add_scaled(simd, &mut factors, base, &has_bit);
        product = [0.0; 8];
        add_products(simd, &mut product, &so_far, &factors);
        base *= base;
    }
    product
}

/// The value at `t` of a cubic for each channel.
#[inline(always)]
pub fn horner(terms: [[f64; 3]; 4], t: f64) -> [f64; 3] {
    std::array::from_fn(|i| terms[0][i] + t * (terms[1][i] + t * (terms[2][i] + t * terms[3][i])))
}

/// A bicubic surface for each channel, by term.
#[derive(Clone, Debug, Default)]
pub struct Surface(pub [[f64; 3]; TERMS]);

impl Surface {
    /// The colour at a point of the frame.
    #[inline]
    pub fn at(&self, x: f64, y: f64) -> [f64; 3] {
        horner(self.along_row(y), x)
    }

    /// The coefficients of the cubic in `x` that the surface is at one height; see [`horner`].
    #[inline]
    pub fn along_row(&self, y: f64) -> [[f64; 3]; 4] {
        std::array::from_fn(|b| horner(std::array::from_fn(|a| self.0[4 * a + b]), y))
    }

    /// The sum of the surface over the pixels that have these moments.
    pub(crate) fn sum_over(&self, moments: &SurfaceMoments) -> [f64; 3] {
        let weight = |term: usize| moments.position[term / 4][term % 4];
        std::array::from_fn(|i| (0..TERMS).map(|term| self.0[term][i] * weight(term)).sum())
    }
}

/// The prior precision of the terms' coefficients, and its determinant.
static PRIOR: Lazy<([[f64; TERMS]; TERMS], f64)> = Lazy::new(|| {
    let control = |point: usize, term: usize| {
        CONTROL_POINTS[point / 4][term / 4] * CONTROL_POINTS[point % 4][term % 4]
    };
    // The inverse of (variance * identity + ones / PRIOR_COUNT), by Sherman and Morrison.
    let common = 1.0 / (PRIOR_COUNT * CONTROL_VARIANCE + TERMS as f64);
    let precision: [[f64; TERMS]; TERMS] = std::array::from_fn(|i| {
        std::array::from_fn(|j| {
            let total = |term| (0..TERMS).map(|point| control(point, term)).sum::<f64>();
            let inner: f64 = (0..TERMS).map(|point| control(point, i) * control(point, j)).sum();
            (inner - common * total(i) * total(j)) / CONTROL_VARIANCE
        })
    });
    let determinant =
        Elimination::of(pulp::Scalar, &precision, &SurfaceMoments::default(), 1.0).determinant;
    (precision, determinant)
});

/// The normal equations, brought to triangular form.
#[repr(C, align(64))]
struct Elimination {
    matrix: [[f64; TERMS]; TERMS],
    /// Each term's right-hand side, as it was when that term was the pivot.
    right: [[f64; 3]; TERMS],
    determinant: f64,
    /// The part of the colours' weighted second moments that the surface accounts for.
    explained: Matrix3,
}

impl Elimination {
    #[inline(always)]
    fn new<S: Simd>(simd: S, moments: &SurfaceMoments, beta: f64) -> Self {
        Self::of(simd, &PRIOR.0, moments, beta)
    }

    #[inline(always)]
    fn of<S: Simd>(
        simd: S,
        prior: &[[f64; TERMS]; TERMS],
        moments: &SurfaceMoments,
        beta: f64,
    ) -> Self {
        let mut this = Self {
            matrix: *prior,
            right: Default::default(),
            determinant: 1.0,
            explained: Matrix3::default(),
        };
        let mut pending = [[0.0; TERMS]; 3];
        add_scaled(simd, pending.as_flattened_mut(), beta, moments.colour.as_flattened());
        // Written out, so that every index is a constant.
        macro_rules! each_term {
            ($($term:literal)*) => {
                $(this.fill::<S, $term>(simd, moments, beta);)*
                $(this.eliminate::<S, $term>(simd, &mut pending);)*
            };
        }
        each_term!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        this
    }

    #[inline(always)]
    fn fill<S: Simd, const ROW: usize>(&mut self, simd: S, moments: &SurfaceMoments, beta: f64) {
        let mut sums = [0.0; TERMS];
        for (a, sums) in sums.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            sums.copy_from_slice(&moments.position[ROW / 4 + a][ROW % 4..][..4]);
        }
        let from = ROW / 8 * 8;
        add_scaled(simd, &mut self.matrix[ROW][from..], beta, &sums[from..]);
    }

    /// One step, on whole vectors. What it leaves left of the diagonal is unused.
    #[inline(always)]
    fn eliminate<S: Simd, const PIVOT: usize>(&mut self, simd: S, pending: &mut [[f64; TERMS]; 3]) {
        let row = self.matrix[PIVOT];
        let inverse = 1.0 / row[PIVOT];
        self.determinant *= row[PIVOT];
        let mut scaled = [0.0; TERMS];
        add_scaled(simd, &mut scaled, -inverse, &row);
        for i in PIVOT + 1..8 {
            add_scaled(simd, &mut self.matrix[i], row[i], &scaled);
        }
        for i in (PIVOT + 1).max(8)..TERMS {
            add_scaled(simd, &mut self.matrix[i][8..], row[i], &scaled[8..]);
        }
        let (values, from) =
            ([pending[0][PIVOT], pending[1][PIVOT], pending[2][PIVOT]], PIVOT / 8 * 8);
        self.right[PIVOT] = values;
        for channel in 0..3 {
            add_scaled(simd, &mut pending[channel][from..], values[channel], &scaled[from..]);
            for other in 0..3 {
                self.explained[channel][other] += values[channel] * inverse * values[other];
            }
        }
    }

    fn solve(&self) -> Surface {
        let mut surface = Surface::default();
        for term in (0..TERMS).rev() {
            let row = &self.matrix[term];
            surface.0[term] = std::array::from_fn(|channel| {
                let known: f64 = (term + 1..TERMS).map(|j| row[j] * surface.0[j][channel]).sum();
                (self.right[term][channel] - known) / row[term]
            });
        }
        surface
    }
}

/// The posterior mean of the surface, and the noise about it.
pub(crate) fn fit(likelihood: &Likelihood, statistics: &Statistics) -> (Surface, Noise) {
    let equations = Elimination::new(pulp::Scalar, &statistics.surface, likelihood.beta);
    (equations.solve(), Noise::new(likelihood, &statistics.colour, &equations.explained))
}

/// The log-density of a region's colours, with surface and covariance integrated out.
pub fn log_marginal(likelihood: &Likelihood, statistics: &Statistics) -> f64 {
    with_widest!(|simd, likelihood: &'a Likelihood, statistics: &'a Statistics| -> f64 {
        let equations = Elimination::new(simd, &statistics.surface, likelihood.beta);
        Noise::new(likelihood, &statistics.colour, &equations.explained)
            .log_marginal(equations.determinant / PRIOR.1)
    })
}
