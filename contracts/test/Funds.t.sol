// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {BondVault} from "../solidity/BondVault.sol";
import {DevToken} from "../solidity/dev/DevToken.sol";
import {VaultFixture} from "./VaultFixture.sol";

contract FeeToken is ERC20("Fee", "FEE") {
    constructor() {
        _mint(msg.sender, 1000);
    }

    function transferFrom(address from, address to, uint256 value) public override returns (bool) {
        super.transferFrom(from, to, value);
        _burn(to, value / 10);
        return true;
    }
}

/// Calls the vault back in the middle of a deposit, as a token with transfer hooks lets a sender do.
contract HookToken is ERC20("Hook", "HOOK") {
    bytes private callback;

    constructor(bytes memory callback_) {
        callback = callback_;
    }

    function transferFrom(address, address to, uint256 value) public override returns (bool) {
        _mint(to, value);
        (bool succeeded, bytes memory reason) = to.call(callback);
        if (!succeeded) {
            assembly {
                revert(add(reason, 32), mload(reason))
            }
        }
        return true;
    }
}

contract DepositTest is VaultFixture {
    function test_depositsArePagedInOrder() public {
        for (uint256 id = 0; id < 5; id++) {
            vm.warp(100 + id);
            vm.assertEq(fund(10 + id), id);
        }
        BondVault.Deposit[] memory page = vault.deposits(1, 2);
        vm.assertEq(page.length, 2);
        vm.assertEq(page[1].account, ACCOUNT);
        vm.assertEq(page[1].amount, 12);
        vm.assertEq(page[1].timestamp, 102);
        vm.assertEq(vault.deposits(3, type(uint256).max).length, 2);
        vm.assertEq(vault.deposits(5, 10).length, 0);
        vm.assertEq(vault.deposits(type(uint256).max, 10).length, 0);
    }

    function test_feeOnTransferCreditsWhatArrived() public {
        FeeToken feeToken = new FeeToken();
        vault = vaultOver(feeToken);
        feeToken.approve(address(vault), 1000);
        vault.deposit(ACCOUNT, 1000);
        vm.assertEq(vault.deposits(0, 1)[0].amount, 900);
        vm.assertEq(feeToken.balanceOf(address(vault)), 900);
    }

    function test_emptyDepositIsRefused() public {
        vm.expectPartialRevert(BondVault.NothingReceived.selector);
        vault.deposit(ACCOUNT, 0);
    }

    function test_amountPast128BitsIsRefused() public {
        token.mint(address(this), 2 ** 128);
        token.approve(address(vault), 2 ** 128);
        vm.expectPartialRevert(SafeCast.SafeCastOverflowedUintDowncast.selector);
        vault.deposit(ACCOUNT, 2 ** 128);
    }

    function test_nothingMovesTheBalanceDuringADeposit() public {
        bytes[2] memory callbacks = [
            abi.encodeCall(BondVault.deposit, (ACCOUNT, 1)),
            abi.encodeCall(BondVault.claim, (PAYEE, 1, noProof()))
        ];
        for (uint256 i = 0; i < callbacks.length; i++) {
            vault = vaultOver(new HookToken(callbacks[i]));
            post(1, leaf(PAYEE, 1));
            vm.expectPartialRevert(ReentrancyGuardTransient.ReentrancyGuardReentrantCall.selector);
            vault.deposit(ACCOUNT, 100);
        }
    }
}

contract ClaimTest is VaultFixture {
    function setUp() public override {
        super.setUp();
        fund(1000);
        post(1, leaf(PAYEE, 300));
    }

    function test_anyoneClaimsForThePayee() public {
        vm.prank(address(0xBEEF));
        vault.claim(PAYEE, 300, noProof());
        vm.assertEq(token.balanceOf(PAYEE), 300);
        vm.assertEq(token.balanceOf(address(0xBEEF)), 0);
    }

    function test_secondClaimIsRefused() public {
        vault.claim(PAYEE, 300, noProof());
        vm.expectPartialRevert(BondVault.NothingToClaim.selector);
        vault.claim(PAYEE, 300, noProof());
    }

    function test_laterRootPaysTheDifference() public {
        vault.claim(PAYEE, 300, noProof());
        post(2, leaf(PAYEE, 450));
        vault.claim(PAYEE, 450, noProof());
        vm.assertEq(token.balanceOf(PAYEE), 450);
        vm.assertEq(vault.totalClaimed(), 450);
    }

    function test_replacedRootPaysNothing() public {
        post(2, leaf(PAYEE, 450));
        vm.expectPartialRevert(BondVault.NotInRoot.selector);
        vault.claim(PAYEE, 300, noProof());
    }

    function testFuzz_onlyTheSignedLeafPays(address payee, uint256 total) public {
        if (payee == PAYEE && total == 300) total++;
        vm.expectPartialRevert(BondVault.NotInRoot.selector);
        vault.claim(payee, total, noProof());
    }

    function test_blockedPayeeKeepsItsClaim() public {
        token.setBlacklisted(PAYEE, true);
        vm.expectPartialRevert(DevToken.Blacklisted.selector);
        vault.claim(PAYEE, 300, noProof());
        token.setBlacklisted(PAYEE, false);
        vault.claim(PAYEE, 300, noProof());
        vm.assertEq(token.balanceOf(PAYEE), 300);
    }
}
