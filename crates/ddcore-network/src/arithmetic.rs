//! How a convolution multiplies: in floats, or in pairs of 16-bit integers, which x86 does twice as fast.
//!
//! Either way a *word* of 32 bits meets a word of weights, so one kernel serves both.

use pulp::{Arch, Simd, WithSimd};

/// The arithmetics that a layer can use.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Floats(Arch),
    #[cfg(target_arch = "x86_64")]
    PairsInAvx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    PairsInAvx512(x86::Vnni),
}

impl Arithmetic {
    /// The fastest on this processor.
    pub fn fastest() -> Self {
        Self::available().next().expect("floats are everywhere")
    }

    /// Those of this processor that are worth having, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let floats = Some(Self::Floats(Arch::new()));
        #[cfg(target_arch = "x86_64")]
        let ranked = {
            let wide = x86::Vnni::try_new().map(Self::PairsInAvx512);
            let narrow = pulp::x86::V3::try_new().map(Self::PairsInAvx2);
            if pulp::x86::V4::is_available() {
                [wide, floats, narrow]
            } else {
                [wide, narrow, floats]
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let ranked = [floats];
        ranked.into_iter().flatten()
    }

    /// Whether a word holds two rounded values.
    pub fn is_paired(self) -> bool {
        !matches!(self, Self::Floats(_))
    }

    pub fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        struct InFloats<K>(K);
        impl<K: Kernel> WithSimd for InFloats<K> {
            type Output = K::Output;

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) -> K::Output {
                self.0.run(Floats(simd))
            }
        }
        match self {
            Self::Floats(arch) => arch.dispatch(InFloats(kernel)),
            #[cfg(target_arch = "x86_64")]
            Self::PairsInAvx2(simd) => simd.vectorize(
                #[inline(always)]
                || kernel.run(simd),
            ),
            #[cfg(target_arch = "x86_64")]
            Self::PairsInAvx512(simd) => simd.vectorize(
                #[inline(always)]
                || kernel.run(simd),
            ),
        }
    }
}

/// Work that is compiled for each arithmetic.
pub trait Kernel {
    type Output;
    fn run<P: Products>(self, products: P) -> Self::Output;
}

/// A vector of words.
pub type Words<P> = <<P as Products>::Simd as Simd>::f32s;

/// Sums of products of words. All bits zero is a sum of zero.
pub trait Products: Copy {
    type Simd: Simd;
    fn simd(self) -> Self::Simd;
    fn add_product(self, sums: Words<Self>, a: Words<Self>, b: Words<Self>) -> Words<Self>;
    fn as_floats(self, sums: Words<Self>) -> Words<Self>;
}

#[derive(Clone, Copy)]
struct Floats<S>(S);

impl<S: Simd> Products for Floats<S> {
    type Simd = S;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn add_product(self, sums: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
        self.0.mul_add_e_f32s(a, b, sums)
    }

    #[inline(always)]
    fn as_floats(self, sums: S::f32s) -> S::f32s {
        sums
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::_mm512_dpwssds_epi32;

    use pulp::x86::{V3, V4};
    use pulp::{cast, f32x8, f32x16};

    use super::Products;

    impl Products for V3 {
        type Simd = Self;

        #[inline(always)]
        fn simd(self) -> Self {
            self
        }

        #[inline(always)]
        fn add_product(self, sums: f32x8, a: f32x8, b: f32x8) -> f32x8 {
            let products = self.avx2._mm256_madd_epi16(cast(a), cast(b));
            cast(self.avx2._mm256_add_epi32(cast(sums), products))
        }

        #[inline(always)]
        fn as_floats(self, sums: f32x8) -> f32x8 {
            cast(self.avx._mm256_cvtepi32_ps(cast(sums)))
        }
    }

    /// Proof that this processor has AVX-512 with its instructions for neural networks.
    #[derive(Clone, Copy)]
    pub struct Vnni(V4);

    impl Vnni {
        pub fn try_new() -> Option<Self> {
            V4::try_new().filter(|_| is_x86_feature_detected!("avx512vnni")).map(Self)
        }

        pub fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
            fn enabled<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` is only made where the processor has all of these.
            unsafe { enabled(work) }
        }
    }

    impl Products for Vnni {
        type Simd = V4;

        #[inline(always)]
        fn simd(self) -> V4 {
            self.0
        }

        #[inline(always)]
        fn add_product(self, sums: f32x16, a: f32x16, b: f32x16) -> f32x16 {
            // Nothing saturates, but the compiler would split the plain instruction in two.
            // SAFETY: `self` is only made where the processor has the instruction.
            cast(unsafe { _mm512_dpwssds_epi32(cast(sums), cast(a), cast(b)) })
        }

        #[inline(always)]
        fn as_floats(self, sums: f32x16) -> f32x16 {
            cast(self.0.avx512f._mm512_cvtepi32_ps(cast(sums)))
        }
    }
}
