//! Child processes with piped standard streams. They are killed on drop or on a signal.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, Weak};

use crate::runtime::lock;

static RUNNING_PROCESSES: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

/// A child process that is killed on drop.
pub(crate) struct ChildProcess {
    child: Arc<Mutex<Child>>,
    pub stdin: Option<ChildStdin>,
    /// Trimmed lines, from a reader thread. The channel closes when the process closes its stderr.
    pub stderr_lines: Receiver<String>,
}

impl ChildProcess {
    /// Returns the process and its stdout.
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout)> {
        let mut running = lock(&RUNNING_PROCESSES);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        kill_on_parent_death(&mut command);
        let (child_sender, child_receiver) = channel();
        let (line_sender, stderr_lines) = channel();
        // The parent whose death Linux signals is the spawning thread, so that must be one that outlives the child.
        std::thread::Builder::new().spawn(move || {
            let mut child = command.spawn();
            let stderr = child.as_mut().ok().and_then(|child| child.stderr.take());
            let _ = child_sender.send(child);
            for line in stderr
                .into_iter()
                .flat_map(|stderr| BufReader::new(stderr).split(b'\n').map_while(Result::ok))
            {
                let _ = line_sender.send(String::from_utf8_lossy(&line).trim().to_owned());
            }
        })?;
        let mut child = child_receiver.recv().map_err(io::Error::other)??;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take().expect("stdout is piped");
        #[cfg(target_os = "linux")]
        {
            if let Some(stdin) = &stdin {
                enlarge_pipe_buffer(stdin);
            }
            enlarge_pipe_buffer(&stdout);
        }
        let process = Self { child: Arc::new(child.into()), stdin, stderr_lines };
        running.retain(|child| child.strong_count() > 0);
        running.push(Arc::downgrade(&process.child));
        Ok((process, stdout))
    }

    pub fn kill(&mut self) {
        kill_and_reap(&mut lock(&self.child));
    }

    /// Closes stdin and waits for the process to exit. Returns its status and the unread lines of its stderr.
    pub fn wait_for_exit(&mut self) -> io::Result<(ExitStatus, Vec<String>)> {
        self.stdin = None;
        // Block on stderr before locking `child`, so that `kill_all_processes` can still kill it.
        let lines = self.stderr_lines.iter().collect();
        Ok((lock(&self.child).wait()?, lines))
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Has the kernel kill the child when this process dies, which no handler could do after a SIGKILL.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only `pre_exec` can run a system call in the child")]
fn kill_on_parent_death(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    let request_signal = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the request.
        if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: the closure only makes system calls, and does not allocate or lock, so it may run after a fork.
    unsafe { command.pre_exec(request_signal) };
}

/// The default buffer of 64 KiB costs about 100 context switches per 1080p frame.
#[cfg(target_os = "linux")]
fn enlarge_pipe_buffer(pipe: &impl std::os::fd::AsFd) {
    const PIPE_BUFFER_BYTES: usize = 1 << 20;
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_BUFFER_BYTES);
}

fn kill_and_reap(child: &mut Child) {
    let _ = child.kill().and_then(|()| child.wait());
}

/// Kills every `ChildProcess`. The locks are leaked, so a thread that then spawns or waits for one blocks forever.
pub(crate) fn kill_all_processes() {
    let running = lock(&RUNNING_PROCESSES);
    for child in running.iter().filter_map(Weak::upgrade) {
        let mut child = lock(&child);
        kill_and_reap(&mut child);
        std::mem::forget(child);
    }
    std::mem::forget(running);
}
