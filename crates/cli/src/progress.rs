//! A bar on standard error for long work, where that is a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(300);

/// Is told how many records are done and of how many. Dropping it clears the bar.
pub fn bar(task: &'static str) -> impl Fn(u64, u64) {
    let (started, bar) = (Instant::now(), std::cell::OnceCell::new());
    move |done, all| {
        if started.elapsed() > DELAY {
            let template = "{msg} [{bar:30}] {human_pos}/{human_len} records, {eta} left";
            let bar = bar.get_or_init(|| {
                let style = ProgressStyle::with_template(template);
                let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar = ProgressBar::new(all).with_style(style.progress_chars("=> "));
                bar.with_message(task).with_finish(ProgressFinish::AndClear)
            });
            bar.set_length(all);
            bar.set_position(done);
        }
    }
}
