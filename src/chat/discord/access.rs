//! Who may act, and who is paged.

use snowflake::RoleId;

use super::interaction::Interaction;
use crate::chat::outgoing::Audience;
use crate::core::UserId;
use crate::discord::Identity;
use crate::discord::permissions::Permissions;

/// So many mentions still leave room for a page's own line.
const MOST_PINGED: usize = 50;

/// In the server that it comes from. `operators` holds users and roles alike: no id can be both.
pub fn may_act(asked: &Interaction, operators: &[u64], home: &Identity) -> bool {
    let Interaction { guild, roles, permissions, request, .. } = asked;
    // @everyone has the server's id, and Discord leaves it out of a member's roles.
    let mut ids = roles.iter().map(|role| role.0).chain(guild.map(|it| it.0));
    request.from.id == home.owner && *guild == Some(home.guild)
        || permissions.intersects(Permissions::MANAGE_GUILD | Permissions::ADMINISTRATOR)
        || operators.contains(&request.from.id.0)
        || ids.any(|id| operators.contains(&id))
}

/// The operators, or else the owner. Never @everyone, and never one of `bots`.
///
/// If the server's `roles` are not known, each operator is pinged as both: one of the two works.
pub fn audience(
    operators: &[u64],
    roles: Option<&[RoleId]>,
    bots: &[UserId],
    server: &Identity,
) -> Audience {
    let mut audience = Audience::default();
    let people =
        operators.iter().filter(|id| **id != server.guild.0 && !bots.contains(&UserId(**id)));
    for &id in std::collections::BTreeSet::from_iter(people).into_iter().take(MOST_PINGED) {
        let is_role = roles.map(|roles| roles.contains(&RoleId(id)));
        audience.users.extend((is_role != Some(true)).then_some(UserId(id)));
        audience.roles.extend((is_role != Some(false)).then_some(RoleId(id)));
    }
    audience.roles.truncate(MOST_PINGED.saturating_sub(audience.users.len()));
    if audience == Audience::default() {
        audience.users.push(server.owner);
    }
    audience
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::chat::samples::SERVER;

    #[test]
    fn operators_managers_and_the_owner_may_act_and_nobody_else() {
        let may = |id: u64, role: u64, permissions: Permissions, operators: &[u64]| {
            let (user, permissions) = (json!({ "id": id }), permissions.bits());
            let member = json!({ "user": user, "roles": [role], "permissions": permissions });
            let raw = json!({ "type": 2, "id": 7, "token": "t", "guild_id": SERVER.guild, "member": member });
            may_act(&Interaction::read(&raw).unwrap(), operators, &SERVER)
        };
        let none = Permissions::empty();
        assert!(may(50, 60, none, &[50]) && may(50, 60, none, &[60]));
        assert!(may(50, 60, Permissions::MANAGE_GUILD, &[]));
        assert!(may(50, 60, Permissions::ADMINISTRATOR, &[]));
        assert!(may(SERVER.owner.0, 60, none, &[70]));
        assert!(may(50, 60, none, &[SERVER.guild.0]));
        assert!(!may(50, 60, !(Permissions::MANAGE_GUILD | Permissions::ADMINISTRATOR), &[70]));
        assert!(!may(50, 60, none, &[]));
    }

    #[test]
    fn a_page_pings_people_and_roles_but_no_watched_bot_and_not_everyone() {
        let paged = |operators: &[u64], roles| {
            let Audience { users, roles } = audience(operators, roles, &[UserId(70)], &SERVER);
            (users, roles)
        };
        let roles = [RoleId(60)];
        assert_eq!(paged(&[50, 60, 70, 50], Some(&roles)), (vec![UserId(50)], vec![RoleId(60)]));
        assert_eq!(paged(&[70, SERVER.guild.0], Some(&roles)), (vec![SERVER.owner], vec![]));
        assert_eq!(paged(&[60], None), (vec![UserId(60)], vec![RoleId(60)]));
    }
}
