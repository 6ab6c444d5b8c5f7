//! Running work without the GIL, while Python still hears signals and never meets a panic.

use std::any::Any;
use std::cell::Cell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use ddcore::{Error, Monitor};
use ddcore_host::checkpoint;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::pools::{Pool, on_this_thread};
use crate::value_error;

/// How often Python is asked about signals and told of progress.
const POLL: Duration = Duration::from_millis(40);
const MOST_WORKERS: usize = 256;

/// The number of threads for a call; by default, the cores available.
#[derive(Clone, Copy)]
pub struct Workers(pub Option<NonZero<usize>>);

impl Workers {
    /// Runs `job`. An exception from a signal handler or from `progress` ends it at its next
    /// [`checkpoint`], and is raised once all its tasks have ended. A panic is a `RuntimeError`.
    pub fn run<T: Send>(
        self,
        py: Python,
        progress: Option<&Py<PyAny>>,
        job: impl FnOnce(Monitor) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let caller = Arc::new(Caller {
            progress: progress.map(|progress| progress.clone_ref(py)),
            done: AtomicU64::new(0),
            exception: OnceLock::new(),
        });
        let monitor = |share: f64| {
            caller.done.store(share.to_bits(), Relaxed);
            checkpoint();
            true
        };
        let mut outcome = Ok(Err(Error::Cancelled));
        let work = || outcome = catch_unwind(AssertUnwindSafe(|| job(&monitor)));
        match self.0.map_or_else(available_cores, NonZero::get) {
            1 => py.detach(|| caller.work_alone(work)),
            count => {
                let pool = Pool::take(py, count.min(MOST_WORKERS))?;
                py.detach(|| caller.wait_for(&pool, work));
                pool.give_back(py);
            }
        }
        if let Some(exception) = caller.exception.get() {
            return Err(exception.clone_ref(py));
        }
        let value = outcome.map_err(|cause| internal_error(&*cause))?.map_err(value_error)?;
        progress.map_or(Ok(()), |progress| progress.call1(py, (1.0,)).map(drop))?;
        Ok(value)
    }
}

/// The cores that this process may use, which in a container or a job can be few of all.
#[pyfunction]
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The calling thread's contact with Python while a job runs.
struct Caller {
    progress: Option<Py<PyAny>>,
    /// The bits of the share of the work that is done.
    done: AtomicU64,
    exception: OnceLock<PyErr>,
}

impl Caller {
    /// Does the work on this thread, whose checkpoints poll.
    fn work_alone(self: &Arc<Self>, work: impl FnOnce() + Send) {
        let (caller, due) = (self.clone(), Cell::new(Instant::now() + POLL));
        let proceed = move || {
            if Instant::now() >= due.get() {
                caller.poll();
                due.set(Instant::now() + POLL);
            }
            caller.exception.get().is_none()
        };
        ddcore_host::watch(proceed, || on_this_thread(work));
    }

    /// Polls while the pool does the work.
    fn wait_for(&self, pool: &Pool, work: impl FnOnce() + Send) {
        let (running, finished) = mpsc::channel::<()>();
        pool.threads.in_place_scope(|scope| {
            scope.spawn(|_| {
                let _running = running;
                work();
            });
            while finished.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.poll();
                pool.stop.store(self.exception.get().is_some(), Relaxed);
            }
        });
    }

    /// Runs signal handlers and `progress`, until one of them has raised.
    fn poll(&self) {
        let ask = |py: Python| {
            py.check_signals()?;
            let done = f64::from_bits(self.done.load(Relaxed));
            self.progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, (done,)).map(drop))
        };
        // A daemon thread may find the interpreter gone.
        if self.exception.get().is_none()
            && let Some(Err(exception)) = Python::try_attach(ask)
        {
            self.exception.get_or_init(|| exception);
        }
    }
}

/// PyO3's own `PanicException` would slip past `except Exception`.
fn internal_error(cause: &(dyn Any + Send)) -> PyErr {
    let text = cause.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| cause.downcast_ref::<&str>().copied()).unwrap_or("no message");
    PyRuntimeError::new_err(format!("internal error in ddcore: {text}; please report it"))
}

/// Panics in a parallel task, so that tests can see what a fault in the core would do.
#[pyfunction]
pub fn simulate_fault(py: Python, workers: NonZero<usize>) -> PyResult<()> {
    Workers(Some(workers)).run(py, None, |_| {
        (0..64).into_par_iter().for_each(|task| assert!(task != 40, "simulated fault"));
        Ok(())
    })
}
