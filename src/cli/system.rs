//! Configures the process: signal handlers, driver variables, the allocator, and unbuffered pipes.

use std::sync::Mutex;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Must be called before any other thread exists.
pub fn initialize_process() {
    // The library turns a decoder's or a driver's panic into that file's error, so none is printed here.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|panic| {
            drop(LAST_PANIC.lock().map(|mut last| *last = panic.to_string()))
        }));
    }
    // Mesa's device-selection layer looks for a display, and warns on stderr where there is none.
    // We rank the adapters ourselves.
    if cfg!(target_os = "linux") && std::env::var_os("MESA_VK_DEVICE_SELECT").is_none() {
        // SAFETY: this is the only thread, so nothing else can be reading the environment.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    configure_allocator();
    install_signal_handlers();
}

/// glibc returns a frame's buffers to the kernel, and the next frame faults them in again. That is
/// a fifth of the time of an `engrave` batch. The retained memory must be in one arena for all threads, or
/// each arena would stay at its own peak.
///
/// Huge pages are not requested. Where a virtual machine returns free ones to its host, they double the time.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn configure_allocator() {
    use libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, M_TOP_PAD, M_TRIM_THRESHOLD};
    for (setting, value) in [
        (M_MMAP_THRESHOLD, 4 << 20),
        (M_TRIM_THRESHOLD, 64 << 20),
        (M_TOP_PAD, 16 << 20),
        (M_ARENA_MAX, 1),
    ] {
        // SAFETY: `mallopt` takes two integers, and no other thread is allocating yet.
        unsafe { libc::mallopt(setting, value) };
    }
}

pub fn format_last_panic() -> String {
    format!("internal error: {}", LAST_PANIC.lock().as_deref().map_or("", |last| last))
}

#[cfg(unix)]
fn install_signal_handlers() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    // Catching SIGXFSZ makes a file size limit fail a write, as a full disk does.
    let caught =
        [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(caught) else { return };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            crosshatch::abandon_outputs();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

/// Handles Ctrl-C and Ctrl-Break. When the console is closed, Windows may end the process before the handler has run,
/// and the next run then removes the temporary files.
#[cfg(windows)]
fn install_signal_handlers() {
    /// `STATUS_CONTROL_C_EXIT`, by which a shell recognises an interrupted command.
    const INTERRUPTED_STATUS: u32 = 0xc000_013a;
    let _ = ctrlc::set_handler(|| {
        crosshatch::abandon_outputs();
        std::process::exit(INTERRUPTED_STATUS as i32)
    });
}

/// Returns whether the parent process has set `signal` to be ignored, as nohup does.
#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Stdin and stdout without the standard library's buffers, which search each write for a newline.
#[cfg(unix)]
pub fn open_unbuffered_stdio() -> std::io::Result<[std::fs::File; 2]> {
    use std::os::fd::AsFd;
    let pipes = [
        std::io::stdin().as_fd().try_clone_to_owned()?,
        std::io::stdout().as_fd().try_clone_to_owned()?,
    ];
    // A pipe's default 64 KiB takes a hundred context switches for each 1080p frame. This fails for a file.
    #[cfg(target_os = "linux")]
    for pipe in &pipes {
        let _ = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20);
    }
    Ok(pipes.map(Into::into))
}

#[cfg(windows)]
pub fn open_unbuffered_stdio() -> std::io::Result<[std::fs::File; 2]> {
    use std::os::windows::io::AsHandle;
    Ok([
        std::io::stdin().as_handle().try_clone_to_owned()?.into(),
        std::io::stdout().as_handle().try_clone_to_owned()?.into(),
    ])
}
