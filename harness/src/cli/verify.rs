//! `tensorcert verify`: checks a certificate, with no device, no libtorch and no network.

use std::path::PathBuf;
use std::process::ExitCode;

use tensorcert_reports::{Certificate, Demands, RULES, Unverified};

use super::{complain, print};
use crate::installation::stock_suite;
use crate::profile::Profile;
use crate::verdict::REVISION;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The certificate's JSON; its signature lies beside it
    #[arg(value_name = "FILE")]
    certificate: PathBuf,
    /// The vendor's minisign public key, or its file
    #[arg(long, visible_alias = "key", value_name = "KEY")]
    public_key: String,
    /// The profile that it must be for: a stock name or a file [default: the stock profile that it names]
    #[arg(long, value_name = "PROFILE")]
    profile: Option<String>,
    /// The seed that you asked the vendor to use
    #[arg(long, value_name = "N")]
    challenge_seed: Option<u64>,
}

pub(super) fn run(Options { certificate, public_key, profile, challenge_seed }: Options) -> Result<ExitCode, String> {
    let mut latest = 0;
    let demands = |claimed: &str| {
        // A name from the certificate must never be taken for a file that came with it.
        let profile = match &profile {
            Some(given) => Profile::open(given, &stock_suite())?,
            None => Profile::named(claimed, &stock_suite())
                .map_err(|_| format!("`{claimed}` is no stock profile; give your own copy of it with --profile"))?,
        };
        let info = profile.info()?;
        latest = info.revision;
        Ok(Demands { profile: info.name, hashes: profile.hashes(), challenge_seed })
    };
    match Certificate::verify(&certificate, &public_key, demands) {
        Ok(valid) => {
            print(&format!("verified: {}", certificate.display()));
            // One line each, so that a vendor's text cannot pose as another fact.
            valid.face().iter().for_each(|(name, value)| print(&format!("    {name}: {value}").replace('\n', " ")));
            if valid.profile.revision < latest {
                print(&format!("notice: the profile has reached revision {latest} since"));
            }
            if valid.results.versions.get(RULES).is_none_or(|revision| revision != REVISION) {
                print(&format!(
                    "notice: it was judged by other rules than this tensorcert's, which are revision {REVISION}"
                ));
            }
            Ok(ExitCode::SUCCESS)
        }
        Err(Unverified::Rejected(why)) => {
            complain(&format!("{} is rejected: {why}", certificate.display()));
            Ok(ExitCode::FAILURE)
        }
        Err(Unverified::Unusable(why)) => Err(why),
    }
}
