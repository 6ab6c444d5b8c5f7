//! The Rust side of `python -m benches SHARED survey`.
//!
//! `survey CALL FOLDER` reads the call's arrays from the folder and prints an empty line. For each
//! line of input it then makes the call and prints another, so that the caller can time it.

use std::error::Error;
use std::hint::black_box;
use std::io::stdin;
use std::path::PathBuf;

use ddcore::basis::{self, Grey, Scoring, Search, Template};
use ddcore::factor::selection::{self, Dictionary};
use ddcore::factor::{Diversity, FactorGraph, Inference, Potts};
use ddcore::interactive::{Canvas, Prompt};
use ddcore::risk::{Loss, expected_losses};
use ddcore::{CueSource, Effort, Image, Options, Posterior, Samples};
use rayon::prelude::*;

type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// A folder with each array's bytes as `NAME`, and its shape as `NAME.json`.
struct Arrays(PathBuf);

impl Arrays {
    fn bytes(&self, name: &str) -> Fallible<Vec<u8>> {
        Ok(std::fs::read(self.0.join(name))?)
    }

    fn values<T, const N: usize>(&self, name: &str, decode: fn([u8; N]) -> T) -> Fallible<Vec<T>> {
        Ok(self.bytes(name)?.as_chunks().0.iter().copied().map(decode).collect())
    }

    fn shape<const N: usize>(&self, name: &str) -> Fallible<[usize; N]> {
        let sides: Vec<usize> = serde_json::from_slice(&self.bytes(&format!("{name}.json"))?)?;
        Ok(sides[..].try_into()?)
    }

    fn pairs(&self, name: &str) -> Fallible<Vec<[u32; 2]>> {
        Ok(self.values(name, u32::from_ne_bytes)?.as_chunks().0.to_vec())
    }

    /// Grey and colour pictures have 8 bits, and those of more bands 16.
    fn image(&self) -> Fallible<Image<'static>> {
        let [height, width, bands] = self.shape("image")?;
        let samples = match bands {
            1 | 3 => Samples::U8(self.bytes("image")?.leak()),
            _ => Samples::U16(self.values("image", u16::from_ne_bytes)?.leak()),
        };
        Ok(Image::new(samples, width, height, bands)?)
    }
}

fn serve<T>(call: impl Fn() -> Fallible<T>) -> Fallible {
    println!();
    for _ in stdin().lines() {
        black_box(call()?);
        println!();
    }
    Ok(())
}

fn on_image(call: &str, arrays: &Arrays) -> Fallible {
    let (image, defaults) = (&arrays.image()?, &Options::default());
    let segment = |options, effort| serve(|| Ok(ddcore::segment(image, &options, effort, 0)?));
    let prompt = || Fallible::Ok(Prompt::from_markers(&arrays.bytes("markers")?, image.width())?);
    match call {
        "segment" => segment(Options::default(), Effort::Default),
        r#"segment(effort="fast")"# => segment(Options::default(), Effort::Fast),
        r#"segment(effort="thorough")"# => segment(Options::default(), Effort::Thorough),
        r#"segment(cues="classic")"# => {
            segment(Options { cues: CueSource::Classic, ..Options::default() }, Effort::Default)
        }
        "explore" => serve(|| Ok(ddcore::explore(image, defaults, 5, Effort::Default, 0)?)),
        "Posterior" => serve(|| Ok(Posterior::new(image, defaults)?)),
        "Posterior.sample(10)" => {
            let posterior =
                Posterior::new(image, &Options { conjugate: true, ..defaults.clone() })?;
            serve(|| Ok(posterior.sample((10, 1), None, 0, &|_| true, |_| ())?))
        }
        "Segmentation.reconstruction" => {
            let found = ddcore::segment(image, defaults, Effort::Default, 0)?;
            let models: Vec<_> = found.regions.iter().map(|region| region.model).collect();
            serve(|| Ok(ddcore::reconstruct(image, &found.labels.data, &models)?))
        }
        "interactive.segment" => {
            let prompt = prompt()?;
            serve(|| Ok(Canvas::new(image, defaults)?.solve(image, &prompt, 1)?))
        }
        "Canvas.solve" => {
            let (canvas, prompt) = (Canvas::new(image, defaults)?, prompt()?);
            serve(|| Ok(canvas.solve(image, &prompt, 1)?))
        }
        "ActiveBasis.detect" => {
            let template = learn(&arrays.bytes("crops")?, arrays.shape("crops")?)?;
            serve(|| Ok(basis::detect(&[&template], &Grey::new(image)?, &Search::default())?))
        }
        "synthesize" => serve(|| {
            let mut plane = Grey::new(image)?.plane().clone();
            basis::synthesis::centre(&mut plane);
            Ok(basis::synthesis::pursue(vec![plane], 1000, 0, |_| ())?)
        }),
        _ => Err(format!("unknown call {call}").into()),
    }
}

fn learn(crops: &[u8], [count, height, width]: [usize; 3]) -> Fallible<Template> {
    let filter = |crop| Ok(Grey::new(&Image::new(Samples::U8(crop), width, height, 1)?)?.filter(1));
    let maps: Vec<_> =
        crops.par_chunks(height * width).map(filter).collect::<Result<_, ddcore::ImageError>>()?;
    let examples: Vec<_> = maps.iter().collect();
    Ok(basis::shared_sketch(&examples, &vec![1.0; count], 50, Scoring::Likelihood)?)
}

fn on_potts<T>(arrays: &Arrays, solve: impl Fn(Potts) -> T) -> Fallible {
    let [nodes, labels] = arrays.shape("unary")?;
    let unary = arrays.values("unary", f64::from_ne_bytes)?;
    let (edges, weights) = (arrays.pairs("edges")?, arrays.values("weights", f64::from_ne_bytes)?);
    serve(|| Ok(solve(Potts::from_pairs(nodes, &edges, &weights, labels, unary.clone())?)))
}

fn select(arrays: &Arrays) -> Fallible {
    let ([_, superpixels], [_, labels]) = (arrays.shape("regions")?, arrays.shape("unary")?);
    let members = |row: &[u8]| (0..).zip(row).filter(|(_, m)| **m > 0).map(|(i, _)| i).collect();
    let dictionary = Dictionary {
        superpixels,
        regions: arrays.bytes("regions")?.chunks(superpixels).map(members).collect(),
        labels,
        unary: arrays.values("unary", f64::from_ne_bytes)?,
        pairs: arrays.pairs("pairs")?,
        pairwise: arrays.values("tables", f64::from_ne_bytes)?,
    };
    serve(|| Ok(dictionary.select(&selection::Effort { gap: 0.005, ..Default::default() })?))
}

fn main() -> Fallible {
    let [_, call, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: survey CALL FOLDER".into());
    };
    let arrays = &Arrays(folder.into());
    match call.as_str() {
        "PottsModel.map" => on_potts(arrays, |model| model.map()),
        "PottsModel.div_m_best(6)" => {
            on_potts(arrays, |model| model.div_m_best(6, Diversity::Penalty(0.2), None))
        }
        "bayes_risks" => {
            let [count, height, width] = arrays.shape("labelings")?;
            let all = arrays.values("labelings", u32::from_ne_bytes)?;
            let labelings: Vec<_> = all.chunks(height * width).map(<[u32]>::to_vec).collect();
            let chances = vec![1.0 / count as f64; count];
            serve(|| Ok(expected_losses(&labelings, &chances, None, Loss::Hamming)))
        }
        "select_regions(gap=0.005)" => select(arrays),
        "FactorGraph.read_uai" => serve(|| Ok(FactorGraph::from_uai(&arrays.bytes("uai")?)?)),
        "FactorGraph.marginals (tied chains)" | "FactorGraph.marginals (grid)" => {
            let graph = FactorGraph::from_uai(&arrays.bytes("uai")?)?;
            serve(|| Ok(graph.marginals(&Inference::default())?))
        }
        "ActiveBasis.fit" => {
            let (crops, shape) = (arrays.bytes("crops")?, arrays.shape("crops")?);
            serve(|| learn(&crops, shape))
        }
        _ => on_image(call, arrays),
    }
}
