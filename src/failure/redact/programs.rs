//! Where programs take a password. A call is described as in [`Invocation::is`], with commas between descriptions.
//!
//! [`Invocation::is`]: crate::failure::command_line::Invocation::is

use Slot::{After, Flag, Joined, Last};

#[derive(Clone, Copy)]
pub enum Slot {
    /// The value of this flag: the next word, or joined to it.
    Flag(&'static str),
    /// The rest of any word that starts with this.
    Joined(&'static str),
    /// So many words after this one, not counting flags.
    After(&'static str, usize),
    /// The last word, if there are at least so many that are not flags.
    Last(usize),
}

/// A slot, the sign after which its word is secret (none: all of it is), and the calls that have it.
pub const SLOTS: &[(Slot, &str, &str)] = &[
    // Logging in
    (Flag("-p"), "", "docker login, podman login, buildah login, nerdctl login, skopeo login, oras login, crane login"),
    (Flag("-p"), "", "helm login, az login, oc login, cf login, conan login, sshpass, rdesktop, useradd, usermod"),
    (Flag("-p"), "", "http -u, http --user, security unlock-keychain, security create-keychain"),
    (Flag("-w"), "", "ldap*, security add-generic-password, security add-internet-password"),
    (Flag("-t"), "", "vercel, doctl, flyctl, codecov, influx, anaconda"),
    (Flag("-pw"), "", "plink, pscp, psftp, putty"),
    (Flag("--creds"), ":", "skopeo, podman, buildah"),
    (After("login", 1), "", "cargo, vault"),
    (After("auth", 2), "", "cf"),
    (After("add-authtoken", 1), "", "ngrok"),
    (After("unlock", 1), "", "bw"),
    (After("set", 4), "", "mc alias"),
    (Joined("/p:"), "", "xfreerdp*, wlfreerdp"),
    // Publishing packages
    (Flag("-p"), "", "twine, poetry publish, uv publish, maturin publish, maturin upload, cabal upload"),
    (Flag("-p"), "", "vsce publish, ovsx publish"),
    (Flag("-t"), "", "uv publish, cabal upload"),
    (Flag("-P"), "", "pdm publish"),
    (Flag("-a"), "", "hatch publish"),
    (Flag("-k"), "", "dotnet nuget push, dotnet nuget delete, choco push, choco apikey"),
    (Flag("-p"), "", "dotnet nuget source"),
    (Flag("--otp"), "", "npm, pnpm, yarn, gem"),
    (After("setapikey", 1), "", "nuget"),
    (After("setApiKey", 1), "", "nuget"),
    (Last(3), "", "poetry config pypi-token.*"),
    (Last(4), "", "poetry config http-basic.*"),
    // Databases and queues
    (Joined("-p"), "", "mysql*, mariadb*"),
    (After("password", 1), "", "mysqladmin, nmcli"),
    (Flag("-p"), "", "mongo*, cqlsh, cypher-shell, rabbitmqadmin"),
    (Flag("-P"), "", "sqlcmd, bcp, mosquitto_pub, mosquitto_sub, ipmitool"),
    (Flag("-a"), "", "redis-cli, valkey-cli"),
    (Last(2), "", "redis-cli AUTH, redis-cli auth"),
    (Joined(""), "/", "sqlplus, sqlldr, expdp, impdp, rman"),
    (Flag("--user"), ":", "etcdctl"),
    (Last(3), "", "rabbitmqctl add_user, rabbitmqctl change_password, mosquitto_passwd -b"),
    // The web and the network
    (Flag("-u"), ":", "curl"),
    (Flag("-U"), ":", "curl"),
    (Flag("--user"), ":", "curl"),
    (Flag("--proxy-user"), ":", "curl"),
    (Flag("--cert"), ":", "curl"),
    (Flag("--oauth2-bearer"), "", "curl"),
    (Flag("-b"), "", "curl, gh secret"),
    (Flag("--body"), "", "gh secret"),
    (Flag("-a"), ":", "http, https, xh"),
    (Flag("--auth"), ":", "http, https, xh"),
    (Flag("-A"), ":", "ab"),
    (Flag("-u"), ",", "lftp"),
    (Flag("-U"), "%", "smbclient, rpcclient"),
    (Flag("-c"), "", "snmp*"),
    (Flag("-A"), "", "snmp*"),
    (Flag("-X"), "", "snmp*"),
    (Flag("--from-literal"), "=", "kubectl secret, oc secret"),
    (Last(2), "", "htpasswd -b -n, wpa_passphrase"),
    (Last(3), "", "htpasswd -b"),
    // Archives and keys
    (Joined("-p"), "", "7z*, rar, unrar"),
    (Flag("-P"), "", "zip, unzip, ssh-keygen"),
    (Flag("-N"), "", "ssh-keygen"),
    (Flag("-k"), "", "openssl enc, openssl aes*"),
    (Last(2), "", "openssl passwd"),
];

/// Signs of a call that reads a secret from its input.
pub const READS_A_SECRET: &[&str] = &["--password-stdin", "--with-token", "sudo -S", "chpasswd", "gh secret set"];
