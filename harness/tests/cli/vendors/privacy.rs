//! What a vendor keeps to itself stays out of certificates and reports, and the key's password out of the backend.

use super::{example_plugin, read, with_executable};
use crate::sandbox::{Finished, Sandbox};

const CASES: &str = "cases:
- {name: sine, inputs: {x: {shape: [9]}}, model: return x.sin()}
- {name: cosine, inputs: {x: {shape: [9]}}, model: return x.cos()}
";

#[test]
fn a_certificate_holds_only_what_its_page_shows() {
    let crash = "(open('environment', 'w').write(str(__import__('os').environ)), sys.exit('token=hunter2'))";
    let elsewhere = with_executable(Sandbox::new(), "vendor.py", &example_plugin(&[("np.sin(self)", crash)]));
    let sandbox = Sandbox::new()
        .with("cases/a.yaml", CASES)
        .with("cases/profiles/p.yaml", "profile: p\nselect: {cases: ['a::*']}");
    sandbox.tensorcert("seal cases/profiles/p.yaml").exits(0);
    let with_password =
        |arguments: &str| Finished::of(sandbox.command(arguments).env("TENSORCERT_KEY_PASSWORD", "open-sesame"));
    sandbox.tensorcert("keygen vendor").exits(0);
    let (plugin, folder) = (elsewhere.path("vendor.py"), elsewhere.path(""));
    let certify = "certify --profile cases/profiles/p.yaml --secret-key vendor.key --waive a::sine Soon.";
    with_password(&format!("{certify} --device plugin:{}", plugin.display())).exits(0).says("token=hunter2");

    let (certificate, page) = (read(sandbox.path("certificate.json")), read(sandbox.path("certificate.html")));
    assert!(!certificate.contains("hunter2") && !certificate.contains(folder.to_str().unwrap()), "{certificate}");
    let results = &serde_json::from_str::<serde_json::Value>(&certificate).unwrap()["results"];
    let of_cases = results["cases"].as_array().unwrap().iter().flat_map(|case| case.as_object().unwrap().values());
    of_cases
        .filter_map(|value| value.as_str())
        .for_each(|text| assert!(page.contains(text), "{text} is not on the page"));
    assert_eq!(sandbox.junit()[0].cases[0].classname, "plugin:vendor.py.a");

    let environment = read(sandbox.path("environment"));
    assert!(environment.contains("TMPDIR") && !environment.contains("open-sesame"));
    let shown = sandbox.tensorcert("verify certificate.json --profile cases/profiles/p.yaml --public-key vendor.pub");
    assert!(!shown.exits(0).says("rules: revision 6").stdout.contains("other rules"));
}

#[test]
fn plugins_of_one_name_are_told_apart_by_their_folders() {
    let [old, new] = [(); 2].map(|()| with_executable(Sandbox::new(), "vendor.py", &example_plugin(&[])));
    let (sandbox, paths) = (Sandbox::new().with("a.yaml", crate::GOOD), [old.path("vendor.py"), new.path("vendor.py")]);
    sandbox
        .tensorcert(&format!(
            "run a.yaml --device plugin:{} --device plugin:{}",
            paths[0].display(),
            paths[1].display()
        ))
        .exits(0);
    let names: Vec<String> = sandbox.results().devices.into_iter().map(|device| device.name).collect();
    assert!(names[0] != names[1] && names.iter().all(|name| name.matches('/').count() == 1), "{names:?}");
}
