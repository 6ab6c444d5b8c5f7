//! The sampler draws from the posterior that it states. docs/methods/exactness.md gives the method.

mod ascent;
mod balance;
mod bookkeeping;
mod densities;
mod enumeration;
mod exchange;
mod joint;
mod lattice;
mod marginals;
mod reference;
mod scene;
mod tools;
