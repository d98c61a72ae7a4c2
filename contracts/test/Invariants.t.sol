// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {BondVault} from "../solidity/BondVault.sol";
import {VaultFixture} from "./VaultFixture.sol";

/// Plays the depositors, an honest ledger of four payees, and the signers, in whatever order forge picks.
contract Ledger is VaultFixture {
    uint256 private deposited;
    uint256 private promised;
    uint256[4] private totals;
    uint256[4] private postedTotals;
    uint256[4] private paid;

    constructor() {
        super.setUp();
    }

    function deposit(uint96 amount) external {
        fund(uint256(amount) + 1);
        deposited += uint256(amount) + 1;
    }

    function withdraw(uint8 who, uint256 amount) external {
        amount %= deposited - promised + 1;
        totals[who % 4] += amount;
        promised += amount;
    }

    function postRoot(uint8 gap) external {
        postedTotals = totals;
        post(vault.sequence() + gap + 1, parent(pairAt(0), pairAt(2)));
    }

    function claim(uint8 who) external {
        who %= 4;
        bytes32[] memory proof = new bytes32[](2);
        proof[0] = leafAt(who ^ 1);
        proof[1] = pairAt(who ^ 2);
        if (vault.sequence() == 0) vm.expectPartialRevert(BondVault.NotInRoot.selector);
        else if (paid[who] == postedTotals[who]) vm.expectPartialRevert(BondVault.NothingToClaim.selector);
        vault.claim(payeeAt(who), postedTotals[who], proof);
        paid[who] = postedTotals[who];
    }

    function changeSigners(uint32 firstKey) external {
        uint256[] memory successors = keysInAddressOrder(uint256(firstKey) + 1, 5);
        uint64 next = vault.generation() + 1;
        address[] memory signers = addressesOf(successors);
        vault.changeSigners(next, signers, signedBy(keys, 4, changeDigest(next, signers)));
        keys = successors;
    }

    function assertBalanceIsDepositsLessClaims() external view {
        BondVault.Deposit[] memory recorded = vault.deposits(0, vault.depositCount());
        uint256 credited;
        for (uint256 i = 0; i < recorded.length; i++) {
            credited += recorded[i].amount;
        }
        vm.assertEq(credited, deposited);
        vm.assertEq(token.balanceOf(address(vault)), credited - vault.totalClaimed());
    }

    function assertPayeesHoldWhatTheyClaimed() external view {
        for (uint8 who = 0; who < 4; who++) {
            vm.assertEq(token.balanceOf(payeeAt(who)), paid[who]);
            vm.assertEq(vault.claimed(payeeAt(who)), paid[who]);
        }
    }

    function payeeAt(uint8 who) private pure returns (address) {
        return address(uint160(PAYEE) + who);
    }

    function leafAt(uint8 who) private view returns (bytes32) {
        return leaf(payeeAt(who), postedTotals[who]);
    }

    function pairAt(uint8 who) private view returns (bytes32) {
        return parent(leafAt(who), leafAt(who ^ 1));
    }
}

contract VaultInvariants {
    struct FuzzSelector {
        address target;
        bytes4[] selectors;
    }

    Ledger private ledger;

    function setUp() public {
        ledger = new Ledger();
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(ledger);
    }

    /// The inherited `setUp` would swap the vault in the middle of a run.
    function excludeSelectors() external view returns (FuzzSelector[] memory excluded) {
        excluded = new FuzzSelector[](1);
        excluded[0] = FuzzSelector(address(ledger), new bytes4[](1));
        excluded[0].selectors[0] = VaultFixture.setUp.selector;
    }

    function invariant_balanceIsDepositsLessClaims() external view {
        ledger.assertBalanceIsDepositsLessClaims();
    }

    function invariant_payeesHoldWhatTheyClaimed() external view {
        ledger.assertPayeesHoldWhatTheyClaimed();
    }
}
