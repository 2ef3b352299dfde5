
// Appended to a probe. What is printed can be forged, so the place of a panic is reported apart from it.
#[test]
fn cupper_start_NUMBER_() {
    let latest = ::std::sync::Arc::new(::std::sync::Mutex::new(::std::string::String::new()));
    let seen = latest.clone();
    ::std::panic::set_hook(::std::boxed::Box::new(move |panic| {
        let (payload, place) = (panic.payload(), panic.location().unwrap());
        let formatted = payload.downcast_ref::<::std::string::String>().map(|text| text.as_str());
        let message = formatted.or(payload.downcast_ref::<&str>().cloned()).unwrap_or("");
        *seen.lock().unwrap() = [place.file(), ":", &place.line().to_string(), "\n\n", message].concat();
    }));
    let has_failed = ::std::panic::catch_unwind(probe).is_err();
    let _ = ::std::io::Write::flush(&mut ::std::io::stdout());
    let is_reported = has_failed && ::std::fs::write("FAILURE_FILE", latest.lock().unwrap().as_bytes()).is_ok();
    ::std::process::exit(if is_reported { 97 } else { has_failed as i32 });
}
