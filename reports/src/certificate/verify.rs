//! Checks a certificate offline. A valid signature is not enough: the signer may have edited what it signed.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::Path;

use minisign::SignatureBox;

use super::keys::{key_id, public_key, read_text};
use super::{Certificate, FORMAT_VERSION, page_path, signature_path, suite_hash};

#[derive(Debug)]
pub enum Unverified {
    /// The check could not be made.
    Unusable(String),
    Rejected(String),
}

/// What the customer holds against a certificate.
pub struct Demands {
    pub profile: String,
    /// Of each of the profile's revisions, from the first.
    pub hashes: Vec<String>,
    pub challenge_seed: Option<u64>,
}

impl Certificate {
    /// `key` is a public key, or its file. `demands` is given the name of the profile that the certificate claims.
    pub fn verify(
        path: &Path,
        key: &str,
        demands: impl FnOnce(&str) -> Result<Demands, String>,
    ) -> Result<Certificate, Unverified> {
        use Unverified::{Rejected, Unusable};
        let (key, text) = (public_key(key).map_err(Unusable)?, read_text(path).map_err(Unusable)?);
        let signature = read_text(&signature_path(path)).map_err(|why| Rejected(format!("it is not signed: {why}")))?;
        let signature = SignatureBox::from_string(&signature)
            .map_err(|why| Rejected(format!("its signature is damaged: {why}")))?;
        if signature.keynum() != key.keynum() {
            let [signer, wanted] = [signature.keynum(), key.keynum()].map(key_id);
            return Err(Rejected(format!("it was signed with another key: {signer}, not {wanted}")));
        }
        let certificate = parse(&text);
        if minisign::verify(&key, &signature, Cursor::new(&text), true, false, false).is_err() {
            let signed = signature.trusted_comment().unwrap_or_default();
            let change = certificate.map_or_else(|why| why, |certificate| certificate.change_since(&signed));
            return Err(Rejected(format!("it is not what was signed: {change}")));
        }
        let certificate = certificate.map_err(Unusable)?;
        certificate.require_consistency().map_err(Rejected)?;
        certificate.require(&demands(&certificate.profile.name).map_err(Unusable)?).map_err(Rejected)?;
        let page = page_path(path);
        if page.exists()
            && blake3::hash(read_text(&page).map_err(Rejected)?.as_bytes()).to_string() != certificate.page_hash
        {
            return Err(Rejected(format!("{} is not the page that was signed with it", page.display())));
        }
        Ok(certificate)
    }

    fn dropped_case(&self) -> Option<String> {
        let present: BTreeSet<&String> = self.results.cases.iter().map(|case| &case.id).collect();
        let id = self.profile.cases.keys().find(|id| !present.contains(id))?;
        Some(format!("the case `{id}` has been dropped"))
    }

    /// Only a diagnosis: the comment is as unverified as the rest.
    fn change_since(&self, signed: &str) -> String {
        let own = self.trusted_comment();
        let differs = |field: usize| own.split(' ').nth(field) != signed.split(' ').nth(field);
        match () {
            () if differs(2) => self.dropped_case().unwrap_or_else(|| "a case has been dropped or added".to_owned()),
            () if differs(1) => "it has been changed to name another suite".to_owned(),
            () if differs(3) => "an outcome has been changed".to_owned(),
            () => "it, or its signature, has been altered".to_owned(),
        }
    }

    fn require_consistency(&self) -> Result<(), String> {
        let Certificate { profile, results, waivers, .. } = self;
        let [device] = &results.devices[..] else { return Err("it is not for one device".to_owned()) };
        let unwaived = results
            .cases
            .iter()
            .find(|case| case.needs_a_waiver() && waivers.get(&case.id).is_none_or(|reason| reason.trim().is_empty()));
        let problems = [
            self.dropped_case(),
            (results.cases.len() != profile.cases.len())
                .then(|| "it has results for cases beside its profile's".to_owned()),
            (suite_hash(&results.tolerance, &profile.cases) != profile.hash).then(|| {
                "its hash is that of another suite: a case has been dropped or edited, or the tolerance changed"
                    .to_owned()
            }),
            unwaived.map(|case| format!("the outcome of `{}` is no pass on the device, and it has no waiver", case.id)),
            results
                .cases
                .iter()
                .find(|case| case.device != device.name)
                .map(|case| format!("`{}` ran on another device", case.id)),
            device.is_simulator.then(|| format!("`{}` is a simulator", device.name)),
        ];
        problems.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn require(&self, demands: &Demands) -> Result<(), String> {
        let (claimed, seed) = (&self.profile, self.results.seed);
        let known = claimed.revision.checked_sub(1).and_then(|earlier| demands.hashes.get(earlier));
        match demands.challenge_seed {
            _ if claimed.name != demands.profile => {
                Err(format!("it is for another suite: the profile `{}`, not `{}`", claimed.name, demands.profile))
            }
            _ if known != Some(&claimed.hash) => Err(format!(
                "it is for another suite: your copy of `{}` has no revision {} with the hash {}",
                claimed.name, claimed.revision, claimed.hash
            )),
            Some(wanted) if wanted != seed => Err(format!("its data comes from the seed {seed}, not from {wanted}")),
            _ => Ok(()),
        }
    }
}

fn parse(text: &str) -> Result<Certificate, String> {
    let unreadable = |error| format!("it is no certificate: {error}");
    let value: serde_json::Value = serde_json::from_str(text).map_err(unreadable)?;
    match value.get("version").filter(|&version| version != FORMAT_VERSION) {
        Some(version) => Err(format!("this tensorcert reads certificates of version {FORMAT_VERSION}, not {version}")),
        None => serde_json::from_str(text).map_err(unreadable),
    }
}
