//! Running work without the GIL on our own threads, while Python still hears signals.

use std::cell::OnceCell;
use std::collections::hash_map::{Entry, HashMap};
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use ddcore::{Error, Monitor};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::value_error;

/// How often Python is asked about signals and told of progress.
const POLL: Duration = Duration::from_millis(40);
const MOST_WORKERS: usize = 256;

/// The number of threads for a call; by default, the cores available.
#[derive(Clone, Copy)]
pub struct Workers(pub Option<NonZero<usize>>);

impl Workers {
    /// Runs `job`. An exception from a signal handler or from `progress` cancels it and is raised.
    pub fn run<T: Send>(
        self,
        py: Python,
        progress: Option<&Py<PyAny>>,
        job: impl FnOnce(Monitor) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let count =
            self.0.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let pool = pool(count.min(MOST_WORKERS))?;
        let watch = Watch::new(progress);
        let result = py.detach(|| {
            if count == 1 {
                return pool.install(|| job(&|done| watch.poll_if_due(done)));
            }
            let done = AtomicU64::new(0);
            let monitor = |share: f64| {
                done.store(share.to_bits(), Relaxed);
                !watch.cancelled.load(Relaxed)
            };
            let mut result = Err(Error::Cancelled);
            let (running, finished) = mpsc::channel::<()>();
            pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let _running = running;
                    result = job(&monitor);
                });
                while finished.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                    watch.poll_if_due(f64::from_bits(done.load(Relaxed)));
                }
            });
            result
        });
        if let (_, Some(exception)) =
            watch.state.into_inner().unwrap_or_else(PoisonError::into_inner)
        {
            return Err(exception);
        }
        let value = result.map_err(value_error)?;
        progress.map_or(Ok(()), |progress| progress.call1(py, (1.0,)).map(drop))?;
        Ok(value)
    }
}

/// The calling thread's contact with Python while a job runs.
struct Watch<'a> {
    progress: Option<&'a Py<PyAny>>,
    cancelled: AtomicBool,
    /// The time of the last poll, and the exception that it met.
    state: Mutex<(Instant, Option<PyErr>)>,
    caller: std::thread::ThreadId,
}

impl<'a> Watch<'a> {
    fn new(progress: Option<&'a Py<PyAny>>) -> Self {
        Self {
            progress,
            cancelled: false.into(),
            state: Mutex::new((Instant::now(), None)),
            caller: std::thread::current().id(),
        }
    }

    /// Says whether to go on.
    fn poll_if_due(&self, done: f64) -> bool {
        debug_assert_eq!(std::thread::current().id(), self.caller, "only the caller hears signals");
        let (last, exception) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if exception.is_none() && last.elapsed() >= POLL {
            *exception = Python::attach(|py| {
                py.check_signals()?;
                self.progress.map_or(Ok(()), |progress| progress.call1(py, (done,)).map(drop))
            })
            .err();
            *last = Instant::now();
            self.cancelled.store(exception.is_some(), Relaxed);
        }
        exception.is_none()
    }
}

/// The pool for a number of workers. For one worker it is the calling thread itself.
///
/// The caller holds the GIL, so no other thread can fork while the lock is held.
fn pool(count: usize) -> PyResult<Arc<ThreadPool>> {
    thread_local!(static ALONE: OnceCell<Arc<ThreadPool>> = const { OnceCell::new() });
    // A forked child has none of its parent's threads, so pools are kept by process.
    type Pools = HashMap<(u32, usize), Arc<ThreadPool>>;
    static SHARED: Mutex<Option<Pools>> = Mutex::new(None);

    let builder = ThreadPoolBuilder::new().num_threads(count);
    let build = |builder: ThreadPoolBuilder| {
        let failed =
            |error| PyRuntimeError::new_err(format!("cannot start {count} workers: {error}"));
        builder.build().map(Arc::new).map_err(failed)
    };
    if count == 1 {
        return ALONE.with(|alone| match alone.get() {
            Some(pool) => Ok(pool.clone()),
            None => {
                build(builder.use_current_thread()).map(|pool| alone.get_or_init(|| pool).clone())
            }
        });
    }
    let mut pools = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = match pools.get_or_insert_default().entry((std::process::id(), count)) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            entry.insert(build(builder.thread_name(|index| format!("ddcore-{index}")))?)
        }
    };
    Ok(pool.clone())
}
